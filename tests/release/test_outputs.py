"""Each command still prints the JSON fields of release 1, and writes its files and columns."""

import csv
import json
import re
from pathlib import Path

PINS = "outputs"
LABEL = re.compile(r"\b(O|PER|ORG|LOC|MISC|business|science|sport|travel)\b")


def fields(value, path=""):
    """The path of every key, as in fits[].params; * stands for any label."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")}
    if not isinstance(value, dict):
        return set()
    paths = {key: LABEL.sub("*", f"{path}.{key}".removeprefix(".")) for key in value}
    return {field for key, inner in paths.items() for field in {inner, *fields(value[key], inner)}}


def fields_of_file(path):
    if path.suffix not in (".csv", ".json", ".jsonl"):
        assert path.stat().st_size
        return set()
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".csv":
        return {LABEL.sub("*", column) for column in next(csv.reader(text.splitlines()))}
    parts = text.splitlines() if path.suffix == ".jsonl" else [text]
    return {field for part in parts for field in fields(json.loads(part))}


def test_a_command_keeps_its_fields_and_files(name, pinned, release, run):
    result = run(*pinned["command"].split(), "--json")
    assert result.status == 0, result.err
    assert set(pinned["json"]) - fields(result.json) == set()
    for file, columns in pinned.get("files", {}).items():
        assert set(columns) - fields_of_file(Path(file)) == set(), file
