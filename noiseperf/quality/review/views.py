"""What the page is told, as JSON."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import SpanLabels
from noiseperf.formats.records.texts import BETWEEN
from noiseperf.quality.audit.team import checked_names
from noiseperf.quality.repair.result import Repair
from noiseperf.quality.review.session import Session

View = dict[str, Any]

CHANGES_AT_ONCE = 50
CONTEXT = 8  # tokens on either side of a change


def item_view(session: Session, reviewer: str, row: int) -> View:
    """Only the lead sees what others answered, so that their agreement means something."""
    folder, corpus = session.folder, session.folder.corpus
    own = list(dict.fromkeys([*folder.assigned(reviewer), row]))
    at, index = own.index(row), folder.place(row)[0]
    in_round = [each for each in own if folder.place(each)[0] == index]
    state, marks = folder.decision(row, reviewer)
    others = {name: each for name, each in folder.answers(row).items() if name != reviewer}
    view = {
        "number": folder.rows.index(row),
        "previous": folder.rows.index(own[at - 1]) if at else None,
        "following": folder.rows.index(own[at + 1]) if at + 1 < len(own) else None,
        "round": index + 1,
        "position": in_round.index(row) + 1,
        "size": len(in_round),
        "news": session.news.get(index) if row == in_round[0] and state == "open" else None,
        "where": Path(corpus.where(row)).name,
        "state": state,
        "given": folder.given(row),
        "marks": marks,
        "suggestion": folder.suggestion(row),
        "answers": list(others.items()) if reviewer == session.lead else [],
    }
    item = corpus.given.select(np.array([row]))
    if isinstance(item, SpanLabels):
        before, after = (_neighbour(corpus, row, step) for step in (-1, 1))
        return view | {"tokens": item.tokens, "before": before, "after": after}
    text, origins = item.texts[0], item.items.origins
    names, parts = (origins and origins[0][0].text_fields) or (), text.split(BETWEEN)
    fields = list(zip(names, parts, strict=True)) if len(names) == len(parts) > 1 else None
    return view | {"text": text, "fields": fields, "choices": item.choices and item.choices[0]}


def _neighbour(corpus: Corpus, row: int, step: int) -> list[str]:
    name, at = corpus.positions[row]
    split = corpus.noisy[name]
    if not (isinstance(split, SpanLabels) and 0 <= at + step < len(split)):
        return []
    return split.tokens[split.offsets[at + step] : split.offsets[at + step + 1]]


def status_view(session: Session, reviewer: str) -> View:
    folder, is_lead, todo = session.folder, reviewer == session.lead, session.todo[reviewer]
    numbers = {row: number for number, row in enumerate(folder.rows)}
    own = {row: folder.decision(row, reviewer) for row in folder.assigned(reviewer)}
    decided = [row for row, (state, _) in own.items() if state != "open"]
    return {
        "revision": folder.revision,
        "labels": folder.labels,
        "reviewed": sum(state == "reviewed" for state, _ in own.values()),
        "corrected": sum(marks != folder.given(row) for row, (_, marks) in own.items()),
        "unsure": [numbers[row] for row, (state, _) in own.items() if state == "unsure"],
        "open": len(todo),
        "next": numbers[todo[0]] if todo else None,
        "last": numbers[decided[-1]] if decided else None,
        "reviewed_by_all": session.reviewed,
        "open_for_all": sum(map(len, session.todo.values())),
        "more": min(session.size, len(folder.corpus.given) - len(numbers)),
        "gauges": list(map(asdict, session.gauges.values())),
        "team": _team_view(session, reviewer),
        "advice": session.advice,
        "step": session.step,
        "problem": session.problem,
        "warning": folder.problem if is_lead else None,
        "complete": session.is_ended,
        "ending": _ending_view(session) if is_lead else None,
    }


def _team_view(session: Session, viewer: str) -> list[View]:
    """The lead sees everybody, and a reviewer only their own agreement."""
    if len(session.todo) == 1:
        return []
    reviews, is_lead = session.folder.reviews(), viewer == session.lead
    found = {each.reviewer: each for each in reviews.reviewers}
    return [
        {
            "reviewer": name,
            "open": len(session.todo[name]),
            "items": found[name].items if name in found else 0,
            "agreement": found[name].agreement if name in found else None,
            "doubtful": is_lead and name in found and found[name].doubtful,
            "trusted": name in checked_names(reviews.options.trust),
        }
        for name in (session.folder.reviewers if is_lead else [viewer])
    ]


def _ending_view(session: Session) -> View | None:
    if not (ending := session.ending):
        return None
    return {
        "summary": [
            line if isinstance(line, str) else {"table": list(line.columns.items())}
            for line in [*ending.result.lines(), ending.advice]
            if line
        ],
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
