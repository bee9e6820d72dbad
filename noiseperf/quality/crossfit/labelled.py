"""A user's corpus as the labels in question, and the labels that they vouch for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.corpus import Corpus, Labels, SpanLabels, concatenate
from noiseperf.corpus.label_sets import unite
from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource, OpenCorpus, open_corpus
from noiseperf.formats.options import CorpusOptions, ReadingOptions, only
from noiseperf.formats.source_file import Reading, format_suffix
from noiseperf.quality.merge.merged_file import NESTED, TABLES
from noiseperf.quality.merge.opening import in_sentences, open_merged, widened

MIN_ITEMS = 30  # sentences or texts, and entities


@dataclass(frozen=True, eq=False)
class Labelled:
    source: OpenCorpus
    # With several annotators, the merged probabilities (units, classes) of `corpus.train`.
    votes: NDArray[np.float64] | None = None
    annotation_files: Sequence[Path] = ()
    # Opens the corpus row for row, as the first release did for its audits.
    as_first_released: Callable[[], "Labelled"] | None = None
    first_release: bool = False  # it was opened so

    @cached_property
    def noisy(self) -> dict[str, Labels]:
        corpus = self.source.corpus
        return {name: split for name, split in corpus.splits.items() if name not in corpus.clean}

    @cached_property
    def corpus(self) -> Corpus:
        """All the noisy splits as train, and all the clean ones as test."""
        whole = self.source.corpus
        clean = [split for name, split in whole.splits.items() if name in whole.clean]
        given = concatenate(list(self.noisy.values()))
        test = concatenate(clean) if clean else None
        return Corpus(whole.name, given, test=test, generated=whole.generated)

    @cached_property
    def ids(self) -> list[tuple[str, int]]:
        """The split and row of each noisy sentence."""
        return [(name, row) for name, split in self.noisy.items() for row in range(len(split))]

    @property
    def paths(self) -> list[Path]:
        read = [file.path for parts in self.source.parts.values() for file, _ in parts]
        return [*read, *self.annotation_files]

    @property
    def suffix(self) -> str:
        """For a file of its items: the corpus's own, where they can be written so."""
        first = next(iter(self.paths), None)
        if first is None or not first.is_file():
            return ".jsonl"
        suffix, tagging = format_suffix(first), self.corpus.task == "tagging"
        fits = self.votes is None or suffix in (*TABLES, *NESTED) or (tagging and suffix != ".zip")
        return suffix if fits else ".jsonl"

    def sharing_labels(self, other: Labels) -> tuple["Labelled", Labels]:
        """This corpus and another split, over one label set."""
        corpus = self.source.corpus
        other, *splits = unite([other, *corpus.splits.values()])
        named: dict[str, Any] = dict(zip(corpus.splits, splits, strict=True))
        votes = None if self.votes is None else widened(self.votes, corpus.labels, other.labels)
        source = replace(self.source, corpus=replace(corpus, **named))
        return replace(self, source=source, votes=votes), other

    def where(self, row: int, token: int = 0) -> str:
        if origin := self.source.origin(*self.ids[row]):
            return origin[0].where(origin[1][0], token)
        return self.source.where(*self.ids[row])


def open_labelled(
    source: CorpusSource, *, encoder: str | None = None, **reading: Unpack[CorpusOptions]
) -> Labelled:
    """Annotators are merged, with `encoder` to read texts; documents are cut into sentences."""

    def as_first_released() -> Labelled:
        opened = open_corpus(source, cut=False, first_release=True, **reading)
        return Labelled(opened, first_release=True)

    merged = open_merged(source, reading, encoder)
    labelled = Labelled(*merged) if merged else Labelled(open_corpus(source, cut=False, **reading))
    cut = in_sentences(labelled.source, Reading(**only(ReadingOptions, reading)))
    labelled = replace(labelled, source=cut, as_first_released=as_first_released)
    given, name = labelled.corpus.train, labelled.corpus.name
    if len(given) < MIN_ITEMS:
        raise InputError(
            f"{name} has {len(given)} sentences or texts, too few to learn from; "
            f"give at least {MIN_ITEMS}, or check them all and use `noiseperf score`"
        )
    if isinstance(given, SpanLabels) and given.begins.sum() < MIN_ITEMS:
        raise InputError(
            f"{name} has {given.begins.sum()} entities, too few to learn from; "
            f"give at least {MIN_ITEMS}, or name the right column with --label-column"
        )
    if len(np.unique(given.classes)) < 2:
        raise InputError(f"{name} uses one label only; name the right column with --label-column")
    return labelled
