"""Curves of F1 against the noise level: by training, and by forecast."""
