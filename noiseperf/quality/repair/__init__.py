"""Writing a corpus again with better labels, and the table of what changed."""
