"""From a score to the noise levels, and the kinds of noise, that could have given it."""
