"""Drawing items to review, reading them back, and the noise that they show. Start at desk.py:

    desk = open_desk(corpus, options, probabilities, seed).with_reviews(audits, reviewed)
    desk.labelled, desk.probabilities    # with any labels that the audits add
    desk.rounds.sample, desk.rounds.true # all rounds as one weighted sample, for `audited_noise`
    desk.folds                           # cached on disk
    desk.correction.issues                  # suspects among the unreviewed, given the reviews
    desk.left()                          # the noise that a repair leaves; wording.py says it

With folds of your own, use `desk.rounds.correction(build_features(labelled, folds, training))`.
commands.py has the next steps as commands.
"""
