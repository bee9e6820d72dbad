"""Learning from reviewed items how the labels go wrong, and what the others should be."""
