"""Labelling a file. The corpus package reads and writes it; what is added here is for files that
it would refuse: those with labels missing, plain text, and files too large to hold.
"""
