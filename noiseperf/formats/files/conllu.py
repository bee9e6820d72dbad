"""CoNLL-U and CoNLL-U Plus, with entity tags in a column of their own or as a feature in MISC."""

import re
from collections import Counter

from noiseperf.corpus.labels import OUTSIDE
from noiseperf.errors import InputError
from noiseperf.formats.changes import Change
from noiseperf.formats.columns.finding import ColumnFormat, cells_of, tag_columns
from noiseperf.formats.columns.layout import column_file, decoded, read_tags, retagging
from noiseperf.formats.columns.scanning import scan
from noiseperf.formats.label_sense import NoLabels
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.source_file import SourceFile, column_index, listing
from noiseperf.formats.tags import is_tag
from noiseperf.options import Reading

RANK = 50
NAME = "CoNLL-U"
COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
DECLARATION = "# global.columns ="
WORD = re.compile(r"\d+\t")
OTHER = re.compile(r"#|\d+[-.]\d+(\t|\s*$)")  # comments, multiword tokens and empty nodes


def recognises(raw: RawFile) -> bool:
    rows = [line for line in raw.filled_lines if not line.startswith("#")]
    words = list(filter(WORD.match, rows))
    if not words or len(words) + sum(bool(OTHER.match(row)) for row in rows) < len(rows):
        return False
    if not words[0].startswith("1\t") or any(row.count(" ") > 2 for row in words[:20]):
        return False  # a table of numbered texts
    wide = 2 * sum(row.count("\t") >= len(COLUMNS) - 1 for row in words) > len(words)
    return wide or len(words) < len(rows) or raw.first_lines[0].startswith(DECLARATION)


def read(raw: RawFile, reading: Reading) -> SourceFile:
    rows = [cells_of(line, True) for line in raw.filled_lines if WORD.match(line)]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    header = raw.first_lines[0] if raw.first_lines[0].startswith(DECLARATION) else ""
    names = header.removeprefix(DECLARATION).lower().split() or COLUMNS * (width >= len(COLUMNS))
    names = (names + [str(number + 1) for number in range(len(names), width)])[:width]
    token = column_index(reading.text_column or ("form" if "form" in names else 2), names, raw.path)
    misc = names.index("misc") if "misc" in names else width - 1
    keys = _tag_keys(raw, misc)
    chosen = reading.label_column
    if chosen in keys:
        keys, tag = [str(chosen)], misc
    elif chosen is not None:
        tag = column_index(chosen, names, raw.path)
    elif (
        len(found := [misc] * bool(keys) or sorted({*tag_columns(rows)} - {1, 2} or _third(rows)))
        == 1
    ):
        tag = found[0]
    elif found:
        both = " and ".join(names[index] for index in found)
        raise InputError(f"{raw.path}: columns {both} hold tags; choose with --label-column")
    else:
        raise NoLabels(
            f"{raw.path}: CoNLL-U with no entity tags, in a column or in MISC (as in NE=B-PER); "
            "name a column of labels with --label-column"
        )
    form = ColumnFormat(True, width, token, tag, header)
    if tag != misc or not keys:
        return read_tags(NAME, scan(raw, form, OTHER.match), reading)
    if len(keys) > 1:
        raise InputError(f"{raw.path}: {listing(keys)} hold tags; choose with --label-column")
    return _read_feature(raw, form, keys[0], reading)


def _third(rows: list[list[str]]) -> list[int]:
    """Where there is no lemma, the tags may follow the word."""
    return [2] * (2 in tag_columns(rows))


def _features(cell: str) -> dict[str, str]:
    """A tag that stands bare among the features is the one with no name."""
    parts = (part.partition("=") for part in cell.split("|"))
    return dict((key, value) if sign else ("", key) for key, sign, value in parts if key != "_")


def _tag_keys(raw: RawFile, misc: int) -> list[str]:
    """The features in MISC whose values are tags."""
    rows = (cells_of(line, True) for line in raw.filled_lines if WORD.match(line))
    pairs = [pair for row in rows if len(row) > misc for pair in _features(row[misc]).items()]
    tagged = Counter(key for key, value in pairs if is_tag(value))
    every = Counter(key for key, _ in pairs)
    if set(every) == {""}:  # a plain column
        return []
    return [key for key in every if 2 * tagged[key] > every[key] or key.lower() in ("ne", "ner")]


def _read_feature(raw: RawFile, form: ColumnFormat, key: str, reading: Reading) -> SourceFile:
    scanned = scan(raw, form, OTHER.match)
    values = {cell: _features(cell).get(key) for cell in set(scanned.cells)}
    tags = decoded(scanned, [values[cell] or OUTSIDE for cell in scanned.cells], reading)
    omitted = OUTSIDE not in values.values()  # many files give the feature to entities alone
    opening = f"{key}=" if key else ""

    def retag(cells: list[str], change: Change) -> list[str]:
        old, cells = [_features(cell).get(key) or OUTSIDE for cell in cells], list(cells)
        for row, after in enumerate(tags.spelling.retag(old, change)):
            if after != old[row]:
                parts = [part for part in cells[row].split("|") if part not in ("_", "")]
                at = next((i for i, part in enumerate(parts) if key in _features(part)), len(parts))
                parts[at : at + 1] = [] if omitted and after == OUTSIDE else [opening + after]
                cells[row] = "|".join(parts) or "_"
        return cells

    remarks = [f"tags in MISC, as {opening}TAG"]
    return column_file(NAME, scanned, tags, retagging(form, retag), remarks, key)
