"""The manual's `python` and `console` blocks run, page by page, in an empty folder.

Links within docs/ and their anchors are checked by `mkdocs build --strict`.
"""

import re
import shlex
from pathlib import Path

import pytest

import noiseperf
import stgn
from noiseperf.cli import COMMANDS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
README = ROOT / "README.md"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(text_of(page))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_examples_run(page, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("loky.cpu_count", lambda: 1)  # starting workers costs more than it saves
    names = {}
    for language, code in EXAMPLE.findall(text_of(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in re.findall(r"^\$ (.*)", code.replace("\\\n", " "), re.MULTILINE):
            program, *arguments = shlex.split(line, comments=True)
            result = run(*([] if program == "noiseperf" else [program]), *arguments)
            assert result.status == 0, f"{line}: {result.err}"


def test_the_readme_quotes_the_tutorial():
    """So its commands are run too, with no second training."""
    blocks = re.findall(r"^```shell-session\n(.*?)^```", text_of(README), re.MULTILINE | re.DOTALL)
    quoted = set("".join(blocks).splitlines())
    assert quoted
    assert quoted - set(text_of(DOCS / "tutorial.md").splitlines()) == set()


def test_links_lead_somewhere():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text_of(page))
    ]
    assert links
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []


@pytest.mark.parametrize(("package", "page"), [(noiseperf, "api.md"), (stgn, "api-stgn.md")])
def test_the_api_pages_have_every_public_name(package, page):
    listed = re.findall(r"^::: \w+\.(\w+)$", text_of(DOCS / "reference" / page), re.MULTILINE)
    assert sorted(listed) == sorted(package.__all__)


def test_every_command_is_in_the_reference():
    listed = re.findall(
        r"^\| `(?:noiseperf )?([\w-]+) ", text_of(DOCS / "reference/commands.md"), re.MULTILINE
    )
    assert set(COMMANDS) <= set(listed)
