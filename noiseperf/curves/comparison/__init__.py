"""Robust methods side by side."""
