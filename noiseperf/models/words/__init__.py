"""What the built-in networks read: word vectors, and how a word is written."""
