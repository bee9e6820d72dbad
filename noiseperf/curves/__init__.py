"""What noise costs: studies, forecasts, formulas, their inversion, and comparisons."""
