"""FILE.plan.json: which sentences an audit file holds, and how many each one stands for."""

import hashlib
import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.audits.sampling import Sample
from noiseperf.corpus.corpus_file import listing
from noiseperf.corpus.options import CorpusOptions, ReadingOptions, only
from noiseperf.corpus.reading import read_file
from noiseperf.corpus.splits import Split, TaggedSplit, item_keys
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.io.files import PathLike, write_text
from noiseperf.opinion.labelled import Labelled

FORMAT_VERSION = 1


def plan_path(audit: PathLike) -> Path:
    return Path(f"{audit}.plan.json")


def write_plan(audit: PathLike, labelled: Labelled, sample: Sample) -> None:
    plan = {
        "format_version": FORMAT_VERSION,
        "splits": {name: _text_digest(split) for name, split in labelled.noisy.items()},
        "uncorrected": _file_digest(audit),
        "ids": [labelled.ids[row] for row in sample.rows],
        "weights": sample.weights.tolist(),
    }
    write_text(plan_path(audit), json.dumps(plan) + "\n")


def read_audit(audit: PathLike, labelled: Labelled, reading: CorpusOptions) -> tuple[Sample, Split]:
    """The sample and its corrected sentences, less those of splits that are now given as clean."""
    options = only(ReadingOptions, reading)
    schemes = [file.scheme for parts in labelled.source.parts.values() for file, _ in parts]
    file = read_file(audit, **options, expected_scheme=schemes[0] if schemes else None)
    plan = _read_plan(audit)
    for name, split in labelled.noisy.items():
        if plan["splits"].get(name) != _text_digest(split):
            raise InputError(
                f"{audit} was not drawn from the text of this {name} split; "
                "give the corpus, --dev and --test that `noiseperf audit` was given"
            )
    if len(file.split) != len(plan["ids"]):
        raise InputError(
            f"{audit} holds {len(file.split)} sentences or texts, but {len(plan['ids'])} were "
            "drawn; change only the labels, and keep every one in its place"
        )
    row_of = {each: row for row, each in enumerate(labelled.ids)}
    kept = np.flatnonzero([name in labelled.noisy for name, _ in plan["ids"]])
    rows = np.array([row_of.get(plan["ids"][index], -1) for index in kept], dtype=np.int64)
    if len(rows) < 2 or rows.min() < 0:
        raise InputError(f"{plan_path(audit)} does not fit this corpus; draw the audit again")
    corrected, given = file.split.select(kept), labelled.corpus.train.select(rows)
    for index, found, drawn in zip(kept, item_keys(corrected), item_keys(given), strict=True):
        if found != drawn:
            raise InputError(
                f"{file.where(int(index))}: expected the text {' '.join(drawn)[:60]!r}; "
                "change only the labels, and keep every sentence in its place"
            )
    _warn_of_slips(audit, plan, corrected, given)
    return Sample(rows, np.array(plan["weights"])[kept]), corrected


def _warn_of_slips(audit: PathLike, plan: dict[str, Any], corrected: Split, given: Split) -> None:
    if plan["uncorrected"] == _file_digest(audit):
        message = (
            f"{audit} is just as it was drawn, so every label in it counts as checked and right"
        )
        warnings.warn(message, NoiseperfWarning, stacklevel=4)
    if new := [label for label in corrected.labels if label not in given.labels]:
        message = f"{audit} has labels that the corpus lacks, unless they are typos: {listing(new)}"
        warnings.warn(message, NoiseperfWarning, stacklevel=4)


def _read_plan(audit: PathLike) -> dict[str, Any]:
    path = plan_path(audit)
    if not path.is_file():
        raise InputError(
            f"{path} is missing; keep the plan that `noiseperf audit` wrote beside {audit}, "
            "and rename the two together"
        )
    try:
        plan = json.loads(path.read_bytes())
        if plan["format_version"] != FORMAT_VERSION:
            raise ValueError(f"format version {plan['format_version']}")
        ids = [(str(name), int(row)) for name, row in plan["ids"]]
        weights = [float(weight) for weight in plan["weights"]]
        if len(weights) != len(set(ids)) or not all(1 <= weight < np.inf for weight in weights):
            raise ValueError("ids and weights that do not go together")
        digests = {"splits": dict(plan["splits"]), "uncorrected": plan["uncorrected"]}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read ({error}); restore it, or draw again") from None
    return {"ids": ids, "weights": weights, **digests}


def _text_digest(split: Split) -> str:
    """Of the text alone, so the format and the set of labels may differ."""
    prompts = split if isinstance(split, TaggedSplit) else replace(split, choices=None)
    return hashlib.sha256(json.dumps(item_keys(prompts)).encode()).hexdigest()[:16]


def _file_digest(path: PathLike) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]
