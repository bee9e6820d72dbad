"""Drawing items to review, reading the answers back, and the noise that they show.

drawing.py    which items a round holds, as a plan
files.py      a round's audit file, written and read back; returned.py and beside.py parse it
folder.py     the same for the review page, whose decisions come one at a time
reviews.py    all the answers as one weighted sample with one labelling; no model is needed
team.py       sharing a round out, merging answers, and noticing careless ones
audited.py    a corpus with its reviews and the models that learn from them
estimate.py   the noise of the given labels; left.py, that which a repair leaves
"""
