"""Files with a text and its label on each line, in some notation of their own."""

from collections.abc import Callable, Iterator
from typing import Any

from noiseperf.formats.raw_file import RawFile, ended, lines_of, text_like
from noiseperf.formats.records.records import Patches, Record, Records


def line_records(
    raw: RawFile, name: str, parse: Callable[[str], Record], labelled: Callable[[str, Any], str]
) -> Records:
    """`parse` gives a line's `text` and `label`; `labelled` gives the line with another label."""
    lines = list(lines_of(raw.content))
    filled = [index for index, line in enumerate(lines) if not line.isspace()]

    def iterate() -> Iterator[Record]:
        return (parse(lines[index]) | {"_line": index} for index in filled)

    def edit(patches: Patches, suffix: str) -> bytes:
        edited = list(lines)
        for index, patch in patches.items():
            edited[filled[index]] = labelled(lines[filled[index]], patch["label"])
        return text_like(raw.content, "".join(edited))

    def dump(records: list[Record], suffix: str) -> bytes:
        chosen = (
            labelled(lines[each["_line"]], each["label"]) if each["label"] else lines[each["_line"]]
            for each in records
        )
        return "".join(map(ended, chosen)).encode()

    return Records(
        raw.path, name, iterate, [raw.in_file(index + 1) for index in filled], edit, dump
    )
