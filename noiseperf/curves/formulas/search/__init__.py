"""Symbolic regression: formulas found from no template."""
