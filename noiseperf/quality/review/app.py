"""The page's routes, and the guards before them all."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

import numpy as np
from flask import Flask, Response, abort, g, render_template, request, send_file
from werkzeug.exceptions import HTTPException

from noiseperf.errors import InputError
from noiseperf.quality.audit.folder import SOLE, ReviewFolder
from noiseperf.quality.review.analyst import Ending
from noiseperf.quality.review.guide import Guide, Wish
from noiseperf.quality.review.marks import checked_marks
from noiseperf.quality.review.views import View, changes_view, item_view, row_of, status_view
from noiseperf.store.decisions import State

HOSTS = ["127.0.0.1", "localhost"]  # at any port, so that a tunnel may lead here
POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def guarded_app(token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = HOSTS

    @app.before_request
    def guard() -> None:
        own = f"http://{request.host}"  # refuses any other Host
        if request.headers.get("Origin", own) != own:
            abort(403, "Only the review's own page may ask this.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that `noiseperf review` printed last.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = POLICY.format(g.get("nonce", "none"))
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Response:
        return Response(str(error), 422, mimetype="text/plain")

    return app


def review_app(guide: Guide, token: str, confidence: float, stop: Callable[[], None]) -> Flask:
    app, folder = guarded_app(token), guide.folder

    @contextmanager
    def turn() -> Iterator[None]:
        with guide.turn:
            folder.refresh()
            yield
            guide.turn.notify_all()

    def ending() -> Ending:
        return guide.last_ending or abort(404, "Nothing has been repaired yet.")

    def view(number: int | None) -> View:
        item = None if number is None else item_view(folder, number)
        return {"item": item, "status": status_view(guide)}

    @app.get("/")
    def page() -> str:
        g.nonce, corpus = secrets.token_urlsafe(), folder.corpus.pooled
        return render_template("page.html", corpus=corpus, confidence=confidence, nonce=g.nonce)

    @app.get("/status")
    @app.get("/items/<int:number>")
    def show(number: int | None = None) -> View:
        with turn():
            return view(number)

    @app.post("/items/<int:number>")
    def decide(number: int) -> tuple[View, int]:
        sent = request.get_json()
        with turn():
            if not _decided(folder, number, sent):
                return view(number), 409
            guide.wish(None)
            if sent["state"] == "open":
                return view(number), 200
            waiting = [at for at, state in enumerate(guide.states()) if state == "open"]
            return view(waiting[0] if waiting else None), 200

    @app.post("/<any(more, finish):wish>")
    def ask(wish: Wish) -> View:
        with turn():
            guide.wish(wish)
            return view(None)

    @app.get("/changes")
    def changes() -> View:
        by, search = request.args.get("by", ""), request.args.get("search", "")
        return changes_view(ending().repair, by, search, max(request.args.get("offset", 0, int), 0))

    @app.get("/files/<int:number>")
    def download(number: int) -> Response:
        files = ending().files[number:] or abort(404)
        return send_file(files[0].resolve(), "application/octet-stream", as_attachment=True)

    @app.post("/stop")
    def close() -> View:
        stop()
        return {}

    return app


def _decided(folder: ReviewFolder, number: int, sent: Any) -> bool:
    """False if the item is no longer as the page last saw it. To send one twice changes nothing."""
    if not isinstance(sent, dict) or sent.get("state") not in get_args(State):
        raise InputError(f"a decision has a state: {', '.join(get_args(State))}")
    row = row_of(folder, number)
    marks, (state, shown) = folder.given(row), folder.decision(row)
    if sent["state"] == "reviewed":
        item = folder.corpus.given.select(np.array([row]))
        marks = checked_marks(sent.get("marks"), item, folder.labels)
    now = {"state": state, "marks": list(map(list, shown))}
    if now not in (sent.get("was"), {"state": sent["state"], "marks": list(map(list, marks))}):
        return False
    folder.decide(row, SOLE, sent["state"], marks)
    return True
