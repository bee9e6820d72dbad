"""Drawing samples, estimating from them, and intervals, all on plain arrays."""
