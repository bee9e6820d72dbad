"""Seeded commands give the figures, and write the bytes, that pins/CASE.json records.

The pins were first recorded with commit 364f389. A refactoring leaves them alone. To change one on
purpose, record it again, and say why in the commit that changes the behaviour:

    RECORD_PINS=1 pytest "tests/release/test_results.py::test_a_result_is_as_pinned[CASE]"

Sentences are not pinned, and new fields and columns pass.
"""

import csv
import difflib
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).with_name("pins")
# Few steps, since each one spreads the differences in rounding between CPUs.
TRAINING = {
    "tagging": "--vectors scratch --epochs 3 --batch-size 16 --jobs 1",
    "texts": "--vectors scratch --epochs 3 --batch-size 64 --learning-rate 0.01 --jobs 1",
}
ONE_EPOCH = "--vectors scratch --epochs 1 --jobs 1"
UNPINNED = {"seconds", "files", "where", "format_version", "verdict_parts", "lower_bound"}


@dataclass(frozen=True)
class Case:
    """A command, and the files of its output that count.

    `copies` maps a file that is written back to its source; `tables` maps a CSV file to the
    columns of its rows. What a model decides may be turned by another CPU's rounding, so there
    the figures may move a little, and so may a twentieth of the lines.
    """

    command: str
    copies: dict | None = None
    tables: dict | None = None
    plan: str = ""
    exact: bool = False


def quality_cases(task, suffix):
    noisy, out = f"{task}/noisy{suffix}", f"out{suffix}"
    first, second = f"{task}/audit{suffix}", f"{task}/audit-2{suffix}"
    trained = f"{noisy} {TRAINING[task]}"
    given = f"{noisy} --vectors scratch --probabilities {task}/probabilities.csv"
    both = f"--audit {first} --audit {second}"
    repaired = {
        "copies": {out: noisy},
        "tables": {f"{out}.changes.csv": "split row before after by"},
    }
    suspects = {"tables": {"found/suspects.csv": "split row given suggested"}}
    trial = f"{task}/true{suffix} --test {task}/test{suffix} {TRAINING[task]}"
    model = {"tagging": "tagger", "texts": "classifier"}[task]
    cases = {
        "estimate-alone": Case(f"estimate-noise {trained} --out found", **suspects),
        "estimate-probabilities": Case(f"estimate-noise {given}"),
        "estimate-audit": Case(f"estimate-noise {trained} --audit {first}"),
        "estimate-rounds": Case(f"estimate-noise {given} {both}"),
        "audit-first": Case(f"audit {trained} --size 50 --out {out}", plan=out),
        "audit-second": Case(f"audit {trained} --size 20 --after {first} --out {out}", plan=out),
        "repair": Case(f"repair {trained} {both} --no-scores --out {out}", **repaired),
        "repair-probabilities": Case(f"repair {given} --audit {first} --out {out}", **repaired),
        "train": Case(f"train {trial} --out model"),
        "predict": Case(f"predict {model} {noisy} --out {out}", {out: noisy}),
    }
    return {f"{task}-{name}": case for name, case in cases.items()}


def format_cases(name, noise):
    source, stem = f"formats/{name}", Path(name).stem
    out = f"out{Path(name).suffix}"
    repair = f"repair {source} --audit formats/audit-{name} --reviewed-only {ONE_EPOCH}"
    corrupt = f"corrupt {source} --noise {noise} --level 0.4"
    return {
        f"write-{stem}-reviewed": Case(f"{repair} --out {out}", {out: source}, exact=True),
        f"write-{stem}-corrupted": Case(f"{corrupt} --out {out}", {out: source}, exact=True),
    }


SPLITS = {f"out/{name}.conll": f"formats/splits/{name}.conll" for name in ("train", "dev", "test")}
CASES = {
    **quality_cases("tagging", ".conll"),
    **quality_cases("texts", ".csv"),
    **format_cases("columns.tsv", "realistic"),
    **format_cases("spans.jsonl", "realistic"),
    **format_cases("tasks.json", "realistic"),
    **format_cases("lists.parquet", "realistic"),
    **format_cases("documents.jsonl", "realistic"),
    **format_cases("table.csv", "uni"),
    **format_cases("fasttext.txt", "uni"),
    "write-splits-reviewed": Case(
        "repair formats/splits --audit formats/audit-splits.conll --reviewed-only "
        f"{ONE_EPOCH} --out out",
        SPLITS,
        exact=True,
    ),
    "predict-plain": Case("predict tagger formats/plain.txt --out out.jsonl", {"out.jsonl": None}),
    "predict-spans": Case(
        "predict tagger formats/spans.jsonl --out out.jsonl", {"out.jsonl": "formats/spans.jsonl"}
    ),
    "tagging-merge": Case(
        "merge tagging/annotators --out out.conll", {"out.conll": "tagging/annotators/a.conll"}
    ),
    "texts-merge": Case("merge texts/votes.csv --out out.csv", {"out.csv": None}),
    "score": Case("score tagging/true.conll tagging/noisy.conll", exact=True),
}


def figures(value, path=""):
    """Each number, flag and single word of a JSON value, by its path."""
    if isinstance(value, list | dict):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        parts = [figures(each, f"{path}.{key}") for key, each in pairs if key not in UNPINNED]
        return {key: each for part in parts for key, each in part.items()}
    if isinstance(value, str) and (" " in value or "." in value):
        return {}
    return {path[1:]: round(value, 4) if isinstance(value, float) else value}


def lines_of(path):
    if path.endswith(".parquet"):  # its bytes depend on the version of pyarrow
        return pd.read_parquet(path).to_json(orient="records", lines=True).splitlines()
    return Path(path).read_bytes().decode().split("\n")


def new_lines(path, source):
    """The lines of a copy that its source lacks, each behind its number."""
    old, new = lines_of(source) if source else [], lines_of(path)
    if len(old) == len(new):
        return [f"{at + 1}: {line}" for at, line in enumerate(new) if line != old[at]]
    blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    changed = [
        at for kind, _, _, start, end in blocks if kind != "equal" for at in range(start, end)
    ]
    return [f"{at + 1}: {new[at]}" for at in changed]


def outcome(case, printed):
    found = {"figures": figures(printed), "lines": {}, "sha256": {}}
    for path, source in (case.copies or {}).items():
        found["lines"][path] = new_lines(path, source)
        if case.exact:
            found["sha256"][path] = hashlib.sha256("\n".join(lines_of(path)).encode()).hexdigest()
    for path, columns in (case.tables or {}).items():
        rows = csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines())
        found["lines"][path] = [" | ".join(row[name] for name in columns.split()) for row in rows]
    if case.plan:
        weights = json.loads(Path(f"{case.plan}.plan.json").read_text())["weights"]
        found["figures"] |= figures({"weights": sorted(weights)})
        blocks = Path(case.plan).read_text().split("\n\n" if case.plan.endswith("conll") else "\n")
        found["lines"][case.plan] = [" ".join(block.split()) for block in blocks]
    return found


@pytest.mark.parametrize("name", CASES)
def test_a_result_is_as_pinned(name, release_2, run):
    case, pin = CASES[name], FOLDER / f"{name}.json"
    result = run(*case.command.split(), "--json")
    assert result.status == 0, result.err
    found = outcome(case, result.json)
    if os.environ.get("RECORD_PINS"):
        pin.write_text(json.dumps(found, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        pytest.skip("recorded")

    pinned = json.loads(pin.read_text(encoding="utf-8"))
    for path, lines in pinned["lines"].items():
        differing = sorted(set(lines) ^ set(found["lines"][path]))
        assert len(differing) <= (0 if case.exact else len(lines) // 20), (path, differing)
    assert found["sha256"] == pinned["sha256"]
    expected = {
        key: pytest.approx(value, rel=0.01, abs=0.02) if isinstance(value, float) else value
        for key, value in pinned["figures"].items()
    }
    assert {key: found["figures"].get(key, "missing") for key in expected} == expected
