"""The curve of any matrix, simulated from a few trainings."""
