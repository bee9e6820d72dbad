"""Noise from scores, probabilities and audits: maths on arrays, no training."""
