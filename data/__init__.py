"""Measured curves, published formulas and the sample corpus."""
