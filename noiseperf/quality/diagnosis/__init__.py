"""The verdict on a corpus: which evidence counts, what the noise costs, and the suspects."""
