"""One labelling from the votes, with the probabilities of its labels."""

import logging
from dataclasses import replace

import numpy as np

from noiseperf.corpus.arrays import Floats
from noiseperf.corpus.items import Sentences
from noiseperf.corpus.labels import SpanLabels
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.errors import warn
from noiseperf.formats.annotators.votes import Votes
from noiseperf.formats.documents import holds_documents, sentence_offsets
from noiseperf.options import Options
from noiseperf.quality.merge.classes import merge_classes
from noiseperf.quality.merge.spans import merge_spans
from noiseperf.quality.merge.text_model import text_model

logger = logging.getLogger(__name__)


def find_consensus(votes: Votes, options: Options | None) -> Probabilities:
    """Its `given` are the merged labels. `options` are those of `text_model`."""
    if votes.overlap.max() < 2:
        warn(
            "no item has two annotators, so their labels are only put together; if some should, "
            "check that the texts are the very same, or name the ids with --item-column"
        )
        return Probabilities(votes.first, votes.tally())
    logger.info("Merging the annotators' labels")
    first, answers = votes.first, votes.answers
    model = text_model(first, options)
    if not (isinstance(first, SpanLabels) and isinstance(answers, SpanLabels)):
        return merge_classes(votes, model)
    if holds_documents(first):  # no annotator's entity is cut
        joined = np.bincount(votes.unit, (answers.classes > 0) & ~answers.begins) > 0
        votes = votes.cut_like(Sentences(first.tokens, sentence_offsets(first, joined)))
    found = merge_spans(votes, model)
    return replace(found, given=found.given.on(first.items))


def item_confidence(merged: Probabilities) -> Floats:
    """The chance that an item's labels are all right.

    The tokens of an entity, or of a gap between two, are as sure as the least sure of them.
    """
    classes, rows = merged.given.classes, merged.given.items.unit_rows
    runs = np.flatnonzero(np.diff(classes, prepend=-1) | np.diff(rows, prepend=-1))
    sure = np.minimum.reduceat(merged.values[np.arange(len(classes)), classes], runs)
    return np.multiply.reduceat(sure, np.flatnonzero(np.diff(rows[runs], prepend=-1)))
