"""What to do about noise: diagnose, evaluate, audit, review, repair and merge."""
