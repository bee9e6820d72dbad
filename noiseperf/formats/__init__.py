"""All reading and writing of corpora and tables."""
