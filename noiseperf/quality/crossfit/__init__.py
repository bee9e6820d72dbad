"""What out-of-fold models make of the labels, and the noise that this alone shows."""
