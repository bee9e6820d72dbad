"""Vectors, models and the training loop: the only package that imports torch and stgn."""
