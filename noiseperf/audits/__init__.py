"""Drawing a sample to review, reading it back, and the noise that it shows."""
