"""Ways to corrupt labels: transition matrices and span-level errors."""
