"""Drawing items to review, reading the answers back, and the noise that they show.

audit.py is the command. drawing.py plans a round, and files.py writes it and reads it back, with
returned.py and beside.py for what editors do to it. folder.py and served.py do so for the page.
reviews.py makes one weighted sample of all the rounds, with no model: matching.py finds their items
in the corpus, answers.py and team.py merge people's answers, and confirming.py doubts an audit.
audited.py adds the models, for the noise as given (estimate.py) and after a repair (left.py).
"""
