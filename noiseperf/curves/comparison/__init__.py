"""Robust trainers side by side."""
