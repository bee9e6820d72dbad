"""A corpus in splits, for models to learn from. An item's several annotations are merged."""

from dataclasses import replace
from typing import Any

from noiseperf.corpus.corpus import Corpus
from noiseperf.formats.loading import CorpusSource, open_corpus
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import READING, SOURCES, Dataset, Options, Reading, public


@public(READING, SOURCES)
def load_corpus(source: CorpusSource = None, *, seed: int = 0, **shared: Any) -> Corpus:
    """Read a corpus, and log what was read.

    `source` is a folder of train, dev and test files; one file, `Dataset`, `DataFrame` or list,
    which `seed` cuts 80/10/10; a dict of those by split; a known name, looked for in the folder
    `corpora` if that is given; or None, for the sample.
    `dev` and `test` have clean labels, and replace the source's own.
    A column is a name or a number from 1. `label_names` are what labels 0, 1, ... stand for.
    `strict` drops entities whose tags are ill-formed, where conlleval would keep them.
    `encoding` is that of text files, if it is not UTF-8.
    """
    return open_splits(source, Options(**shared), seed=seed).detached()


def open_splits(source: CorpusSource, options: Options, **cutting: Any) -> Corpus:
    """As `open_corpus`, but the answers that Label Studio or Argilla lists are merged."""
    return open_corpus(source, replace(options, merge=merged_by_votes), **cutting)


def merged_by_votes(source: Dataset, reading: Reading) -> SourceFile | None:
    """By the votes alone, so that no model's settings change a corpus."""
    # These take longer to import than most corpora take to read.
    from noiseperf.formats.annotators.layouts import Hints
    from noiseperf.formats.annotators.merged_file import merged_file
    from noiseperf.formats.annotators.reading import read_answers
    from noiseperf.quality.merge.consensus import find_consensus

    answers = read_answers(source, replace(reading, merge=None), Hints())
    return (
        merged_file(answers, find_consensus(answers.votes, None).merged.given) if answers else None
    )
