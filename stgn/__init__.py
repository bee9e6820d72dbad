"""Noise-robust training for any PyTorch loop: `loss = criterion(logits, labels, ids)`."""

from stgn.losses import CrossEntropy

__all__ = ["CrossEntropy"]
