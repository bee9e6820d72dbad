"""True scores from noisy labels and a review."""
