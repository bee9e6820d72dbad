"""Formulas for the score in terms of the noise level."""
