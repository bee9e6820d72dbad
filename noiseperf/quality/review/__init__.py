"""Rounds of review in a browser. Start at review.py.

The server's process (app.py, views.py) only records decisions and hands out items (session.py).
All that takes the whole corpus (analysis.py) runs in another process (worker.py).
"""
