"""Ways to corrupt labels, and the kinds of error between two labellings."""
