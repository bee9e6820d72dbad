"""Ways to train under noise: their names, their settings, and what they are told."""
