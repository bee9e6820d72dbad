"""The page's routes. Each request acts as the person whose token it carries."""

import re
import secrets
import threading
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, get_args

import numpy as np
from flask import Flask, Response, abort, g, render_template, request, send_file

from noiseperf.corpus.labels import Labels
from noiseperf.corpus.marks import Marks
from noiseperf.errors import InputError
from noiseperf.quality.repair.result import Repair
from noiseperf.quality.review.analysis import Ending
from noiseperf.quality.review.session import Session
from noiseperf.quality.review.views import View, changes_view, item_view, status_view
from noiseperf.store.decisions import State

NEW_LABEL = re.compile(r"\w[^\x00-\x1f\x7f]{0,59}")  # so no spreadsheet takes it for a formula


def add_routes(app: Flask, session: Session, stop: Callable[[], None], **page: object) -> None:
    """`page` holds the template's variables. An item's number is its place among all drawn."""
    folder = session.folder

    def require_lead() -> None:
        if g.reviewer != session.lead:
            abort(403, "Only the lead's link may do this.")

    def ending() -> Ending:
        require_lead()
        return session.last_ending or abort(404, "The review has not ended yet.")

    def row_of(number: int) -> int:
        return folder.rows[number] if number < len(folder.rows) else abort(404, "No such item.")

    def view(row: int | None = None) -> View:
        item = None if row is None else item_view(session, g.reviewer, row)
        return {"item": item, "status": status_view(session, g.reviewer)}

    @app.get("/")
    def show_page() -> str:
        g.nonce, is_lead = secrets.token_urlsafe(), g.reviewer == session.lead
        name = g.reviewer if len(session.todo) > 1 else None
        variables = {"corpus": folder.corpus, "name": name, "is_lead": is_lead, **page}
        return render_template("page.html", nonce=g.nonce, **variables)

    @app.get("/status")
    @app.get("/items/<int:number>")
    def show(number: int | None = None) -> View:
        with session.turn():
            return view(None if number is None else row_of(number))

    @app.post("/items/<int:number>")
    def decide(number: int) -> tuple[View, int]:
        sent = request.get_json()
        with session.turn():
            if not _decide(session, row := row_of(number), sent):
                return view(row), 409
            following = next(iter(session.todo[g.reviewer]), None)
            return view(row if sent["state"] == "open" else following), 200

    @app.post("/<any(more, finish):wish>")
    def steer(wish: str) -> View:
        require_lead()
        with session.turn():
            (session.finish if wish == "finish" else session.go_on)()
            return view(next(iter(session.todo[g.reviewer]), None) if wish == "more" else None)

    @app.get("/changes")
    def changes() -> View:
        if not isinstance(repair := ending().result, Repair):
            abort(404, "This review changes no labels.")
        by, search = request.args.get("by", ""), request.args.get("search", "")
        return changes_view(repair, by, search, max(request.args.get("offset", 0, int), 0))

    @app.get("/files/<int:number>")
    def download(number: int) -> Response:
        files = ending().files[number:] or abort(404)
        return send_file(files[0].resolve(), "application/octet-stream", as_attachment=True)

    @app.post("/stop")
    def close() -> View:
        require_lead()
        threading.Thread(target=stop).start()  # it waits for this very request
        return {}


def _decide(session: Session, row: int, sent: Any) -> bool:
    """False if the item is no longer as the page last saw it. To send one twice changes nothing."""
    if not isinstance(sent, dict) or sent.get("state") not in get_args(State):
        raise InputError(f"a decision has a state: {', '.join(get_args(State))}")
    folder, state = session.folder, sent["state"]
    marks, standing = folder.given(row), folder.decision(row, g.reviewer)
    if state == "reviewed":
        item = folder.corpus.given.select(np.array([row]))
        marks = _checked_marks(sent.get("marks"), item, folder.labels)
    if standing == (state, marks):
        return True
    if sent.get("was") != {"state": standing[0], "marks": list(map(list, standing[1]))}:
        return False
    session.decide(row, g.reviewer, state, marks)
    return True


def _checked_marks(sent: object, item: Labels, known: Sequence[str]) -> Marks:
    """What a page sent as the labels of `item`, a labelling of one."""
    if not isinstance(sent, list) or not all(
        isinstance(each, list) and list(map(type, each)) == [int, int, str] for each in sent
    ):
        raise InputError("labels are a list of [start, end, label]")
    marks: Marks = sorted(map(tuple, sent))
    unmarked = item.labels[: item.first_class]  # O, in a sentence
    edges = [0, *(edge for mark in marks for edge in mark[:2]), len(item.classes)]
    if any(a > b for a, b in pairwise(edges)) or any(start == end for start, end, _ in marks):
        raise InputError("labels must lie within the item, and not overlap")
    if not (unmarked or marks):
        raise InputError("a text needs a label")
    for _, _, label in marks:
        may_be_new = item.choices is None and label not in unmarked
        if label not in known and not (may_be_new and NEW_LABEL.fullmatch(label)):
            raise InputError(
                f"{label[:60]!r} cannot be a label; choose one of the list, "
                "or a name of up to 60 characters that starts with a letter or digit"
            )
    return marks
