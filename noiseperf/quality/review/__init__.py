"""Rounds of review in a browser. Start at review.py.

The server's process only reads and writes the small audit files (folder.py). All that takes the
whole corpus runs in another process (analyst.py), when the guide (guide.py) asks for it.
"""
