"""Several annotators: reading their answers, their agreement, and merging them."""
