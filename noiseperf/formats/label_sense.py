"""Whether what was read as labels makes sense as labels. Every format is asked the same."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from noiseperf.corpus.labels import SpanLabels
from noiseperf.errors import InputError
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading

# What programs and spreadsheets write where a value is missing.
NO_LABEL = re.compile(
    r"|nan|<na>|null|\\n|#?n/a|\?|unlabell?ed|abstain|#(value|ref|div/0|num|null)!|#name\?",
    re.IGNORECASE,
)
DOUBTFUL = ("None", "NA", "-1")  # as often a class as the lack of one
STRUCTURE = re.compile(r"""[\[{(]\s*["'\[{(].*|\[[\d.\s-]+[, ][\d.,\s-]+\]""", re.DOTALL)
TAG_NOTATIONS = {
    r"\w+=[^=]+(\|.*)?": "a list of features, as in CoNLL-U",
    r"(\(\w+)+\*?\)+|(\(\w+)+\*|\*\)+": "a bracket, as in CoNLL-2012",
    r".+\[\d+\]": "a numbered span, as in WebAnno TSV",
    r".+[|+#,; ]([BIESLU]-.+|O)": "several tags",
}
ENOUGH, FEW = 20, 5  # units, to say that labels ought to repeat; fewer with no header to trust


class NoLabels(InputError):
    """The file has text, but no labels for it: a hidden test set, for one."""


def marks_no_label(value: str) -> bool:
    return len(value) < 11 and bool(NO_LABEL.fullmatch(value))


def joined_labels(names: Collection[str]) -> dict[str, str]:
    """The names that are several labels in one, each with the sign that joins them.

    Parts must be labels themselves, or come in another order too: C# and FOOD#PRICE are classes.
    """
    found = {}
    for sign in "#|;,+":
        parted = {name: [part.strip() for part in name.split(sign)] for name in names}
        parted = {name: parts for name, parts in parted.items() if len(parts) > 1 and all(parts)}
        orders = Counter(frozenset(parts) for parts in set(map(tuple, parted.values())))
        enough = any if sign == "#" else all  # Doccano's sign, so less is asked of it
        for name, parts in parted.items():
            if enough(part in names for part in parts) or orders[frozenset(parts)] > 1:
                found[name] = sign
    return found


def sensible(file: SourceFile, reading: Reading) -> SourceFile:
    """The last step of all reading. Items with no label are left out, unless the caller keeps them.

    Labels that are something else are refused; if the user named their column, it only warns.
    """
    kept = reading.unlabelled
    notes = [tally.said("skipped") for tally in file.skipped]
    notes += [tally.said("" if kept else "skipped") for tally in file.gaps]
    file, known = replace(file, repairs=[*notes, *file.repairs]), file.split.known
    if not kept and not known.any():
        raise NoLabels(f"{'; '.join(notes)}; nothing is left to read, so give a file with labels")
    labelled = file if known.all() else file.select(np.flatnonzero(known))
    warned = _checked(labelled, reading) if known.any() and file.split.task != "choice" else []
    return replace(file if kept else labelled, repairs=[*file.repairs, *warned])


def _checked(file: SourceFile, reading: Reading) -> list[str]:
    counts = np.bincount(file.split.classes, minlength=len(file.split.labels))
    warned = []
    for label, kind in _strangers(file):
        found = f"{_first_place(file, label)}: {label[:60]!r} is {kind}, not a label"
        if reading.label_column is None or STRUCTURE.fullmatch(label):
            raise InputError(
                f"{found}; give one plain label in its place, or name the labels' column with "
                "--label-column"
            )
        warned = [f"{found}; read as one all the same"]
        break
    if reading.label_column is None and not reading.reviewed:
        warned += _doubts(file, dict(zip(file.split.labels, counts.tolist(), strict=True)))
    return warned


def _strangers(file: SourceFile) -> Iterator[tuple[str, str]]:
    split = file.split
    notations = TAG_NOTATIONS if isinstance(split, SpanLabels) else {}
    distinct = len(split.labels) == len(split.classes) > 2
    wordy = distinct and sum(len(label.split()) for label in split.labels) > 5 * len(split.labels)
    for label in split.labels:
        if STRUCTURE.fullmatch(label):
            yield label, "a list or an object"
        elif wordy:
            yield label, "a text that never repeats"
        for pattern, kind in notations.items():
            if re.fullmatch(pattern, label[:200]):
                yield label, kind


def _doubts(file: SourceFile, counts: dict[str, int]) -> Iterator[str]:
    size, confirm = len(file.split.classes), "confirm the column with --label-column"
    enough = FEW if "no header" in file.remarks else ENOUGH
    if size >= enough and len(counts) > 0.9 * size:
        yield f"{file.path}: {len(counts):,} labels for {size:,} items hardly repeat; {confirm}"
    if isinstance(file.split, SpanLabels):
        return
    for mark in DOUBTFUL:
        # Among -1 and 1, or -2 to 2, it is the end of a scale.
        if mark in counts and (mark != "-1" or ("0" in counts and "-2" not in counts)):
            yield (
                f"{_first_place(file, mark)}: {mark!r} is read as a class ({counts[mark]:,} in "
                f"all); if it means no label, empty those cells, or else {confirm}"
            )


def _first_place(file: SourceFile, label: str) -> str:
    unit = np.argmax(file.split.classes == file.split.labels.index(label))
    return f"{file.path}, {file.line_word} {file.lines[unit]}"
