"""The file formats; each is both read and written."""
