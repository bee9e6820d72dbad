"""One self-contained HTML page: the finding first, then blocks in the order they are added.

All text goes through the template, which escapes it.
"""

import base64
import io
import numbers
import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from noiseperf.corpus.splits import Corpus
from noiseperf.io.files import PathLike, write_text
from noiseperf.noise.matrix import TransitionMatrix

# These decide where and how fast a run goes, not what it finds.
NOT_REPRODUCED = ("jobs", "scheduler", "progress")


@dataclass
class Page:
    title: str
    finding: str
    subtitle: str = ""
    blocks: list[tuple[str, Any]] = field(default_factory=list)

    def heading(self, text: str) -> None:
        self.blocks.append(("heading", text))

    def text(self, *paragraphs: str) -> None:
        self.blocks += [("text", paragraph) for paragraph in paragraphs if paragraph]

    def code(self, text: str) -> None:
        self.blocks.append(("code", text))

    def table(self, frame: pd.DataFrame) -> None:
        """Floats get two decimals; format a column as text for anything else."""
        rows = [[_cell(value) for value in row] for row in frame.itertuples(index=False)]
        self.blocks.append(("table", {"header": list(frame.columns), "rows": rows}))

    def figures(self, figures: Mapping[str, Figure]) -> None:
        """By description. Several flow into a grid; a wide one scrolls on a phone."""
        images = [
            {"alt": alt, "svg": _svg(figure), "inches": figure.get_figwidth()}
            for alt, figure in figures.items()
        ]
        self.blocks.append(("figures", images))

    def matrices(self, matrices: Mapping[str, TransitionMatrix]) -> None:
        """Heat maps, by caption."""
        self.blocks.append(("matrices", matrices))

    def suspects(self, rows: pd.DataFrame) -> None:
        """Spans in their sentences. Columns: before, span, after, given, suggested,
        suggested_span, kind, where and doubt.
        """
        self.blocks.append(("suspects", rows.to_dict("records")))

    def lookup(self, curves: Mapping[str, list[dict[str, Any]]]) -> None:
        """A box in which the reader types a score. The curves are by scoring."""
        self.blocks.append(("lookup", curves))

    def reproduce(self, command: str, source: object, corpus: Corpus, **options: Any) -> None:
        """The closing section. `source` and `options` are the arguments as the user gave them."""
        self.heading("How to reproduce this")
        self.code(shell_command(command, source, options))
        made_by = f"noiseperf {version('noiseperf')}; corpus fingerprint {corpus.digest}."
        self.text(*corpus.notes, made_by)

    def write(self, path: PathLike) -> None:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("noiseperf.report"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        write_text(path, environment.get_template("page.html").render(page=self))


def shell_command(command: str, source: object, options: Mapping[str, Any]) -> str:
    """For a POSIX shell. What exists only in Python, such as a Corpus object, is a placeholder."""
    words = command.split()
    if source is not None:
        path = _word(source, "CORPUS")
        words.append(f"./{path}" if path.startswith("-") else path)
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value is not None and value is not False and name not in NOT_REPRODUCED:
            words.append(f"{flag}={_word(value, name.upper())}")
    return shlex.join(words)


def _word(value: object, placeholder: str) -> str:
    if isinstance(value, str | numbers.Real | os.PathLike):
        return str(value)
    if (
        isinstance(value, Iterable)
        and not hasattr(value, "keys")
        and not hasattr(value, "features")
    ):
        return ",".join(_word(item, placeholder) for item in value)
    return placeholder


def _cell(value: object) -> str:
    if value is None or value != value:
        return "–"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _svg(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()
