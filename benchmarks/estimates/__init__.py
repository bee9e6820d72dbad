"""The driver of docs/evidence/estimates.md."""
