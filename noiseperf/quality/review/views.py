"""What the page is told, as JSON."""

from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import SpanLabels
from noiseperf.errors import InputError
from noiseperf.quality.audit.folder import ReviewFolder
from noiseperf.quality.repair.result import Repair
from noiseperf.quality.review.analyst import Ending
from noiseperf.quality.review.guide import FEWEST, Guide

View = dict[str, Any]

CHANGES_AT_ONCE = 50
CONTEXT = 8  # tokens on either side of a change


def row_of(folder: ReviewFolder, number: int) -> int:
    if number >= len(folder.rows):
        raise InputError("there is no such item")
    return folder.rows[number]


def item_view(folder: ReviewFolder, number: int) -> View:
    row, labelled = row_of(folder, number), folder.corpus
    (index, position), item = folder.place(row), labelled.given.select(np.array([row]))
    view: View = {
        "number": number,
        "round": index + 1,
        "position": position + 1,
        "size": len(folder.plans[index]),
        "where": Path(labelled.where(row)).name,
        "state": folder.decision(row)[0],
        "given": folder.given(row),
        "marks": folder.decision(row)[1],
        "suggestion": folder.suggestion(row),
    }
    if isinstance(item, SpanLabels):
        before, after = (_neighbour(labelled, row, step) for step in (-1, 1))
        return view | {"tokens": item.tokens, "before": before, "after": after}
    return view | {"text": item.texts[0], "choices": item.choices and item.choices[0]}


def _neighbour(labelled: Corpus, row: int, step: int) -> list[str]:
    name, at = labelled.positions[row]
    split = labelled.noisy[name]
    if not (isinstance(split, SpanLabels) and 0 <= at + step < len(split)):
        return []
    return split.tokens[split.offsets[at + step] : split.offsets[at + step + 1]]


def status_view(guide: Guide) -> View:
    folder, latest = guide.folder, guide.latest
    states, counts = guide.states(), guide.counts()
    population, noise = len(folder.corpus.given), guide.noise
    shown = noise is not None and counts["reviewed"] >= FEWEST
    return {
        "revision": folder.revision,
        "labels": folder.labels,
        "drawn": len(states),
        "reviewed": counts["reviewed"],
        "corrected": counts["corrected"],
        "open": counts["open"],
        "next": states.index("open") if counts["open"] else None,
        "unsure": [number for number, state in enumerate(states) if state == "unsure"],
        "rounds": len(folder.plans),
        "round_size": len(folder.plans[-1]),
        "more": min(guide.size, population - len(states)),
        "noise": _limits(noise) if shown else None,
        "left": latest and _limits(latest.left) | {"reviewed": latest.reviewed},
        "advice": guide.advice,
        "step": guide.step,
        "problem": guide.problem or folder.problem,
        "ending": guide.ending and _ending_view(guide.ending),
    }


def _limits(estimate: Any) -> View:
    return {name: float(getattr(estimate, name)) for name in ("noise", "low", "high")}


def _ending_view(ending: Ending) -> View:
    return {
        "summary": str(ending.repair).splitlines(),
        "warnings": ending.warnings,
        "files": [path.name for path in ending.files],
    }


def changes_view(repair: Repair, by: str, search: str, offset: int) -> View:
    changes = repair.changes
    if by:
        changes = changes[changes["by"] == by]
    if search and len(changes):
        searched = changes["text"] + "\n" + changes["before"] + "\n" + changes["after"]
        changes = changes[searched.str.contains(search, case=False, regex=False)]
    shown = changes.iloc[offset : offset + CHANGES_AT_ONCE].to_dict("records")
    return {"total": len(changes), "changes": [_change_view(repair, each) for each in shown]}


def _change_view(repair: Repair, change: View) -> View:
    view = {name: change[name] for name in ("text", "before", "after", "by", "probability")}
    view["where"], split = Path(change["where"]).name, repair.corpus.splits[change["split"]]
    if isinstance(split, SpanLabels):
        tokens = split.select(np.array([change["row"]])).tokens
        start, end = change["start"], change["end"]
        first = max(start - CONTEXT, 0)
        view |= {name: change[name] for name in ("before_spans", "after_spans")}
        view |= {"tokens": tokens[first : end + CONTEXT], "place": [start - first, end - first]}
    return view | {"choices": split.choices and split.choices[change["row"]]}
