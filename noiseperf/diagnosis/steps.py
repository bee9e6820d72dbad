"""What to do after a diagnosis, as commands with the user's own paths."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

from noiseperf.diagnosis.evidence import Evidence
from noiseperf.diagnosis.gate import Gate
from noiseperf.io.files import PathLike
from noiseperf.opinion.labelled import Labelled
from noiseperf.report.page import shell_command

METHODS_FOR = {"missed": "missed,o-bias", "type": "forward,gce", "text": "gce,stgn,forward"}
GENERAL_METHODS = "gce,stgn"
NO_TEST_FILE = "CLEAN_TEST_FILE"
AUDIT_SIZE = 100


@dataclass(frozen=True)
class Step:
    sentence: str
    command: str


@dataclass(frozen=True, eq=False)
class Call:
    """What the user gave `diagnose`."""

    corpus: object
    labelled: Labelled
    audits: Sequence[PathLike]
    probabilities: object
    options: Mapping[str, Any]

    @property
    def on_disk(self) -> bool:
        return self.corpus is None or _is_path(self.corpus)

    def command(self, name: str, audit_flag: str, **own: object) -> str:
        options = {**own, **self.options}
        if name == "audit" and _is_path(self.probabilities):
            options["probabilities"] = self.probabilities
        audits = [shlex.quote(f"{audit_flag}={path}") for path in self.audits]
        return " ".join([shell_command(f"noiseperf {name}", self.corpus, options), *audits])

    def free_name(self, stem: str, *, folder: bool = False) -> str:
        """In the corpus's format, and not yet taken."""
        paths = self.labelled.paths
        suffix = "" if folder else paths[0].suffix if paths and self.on_disk else ".jsonl"
        names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        return next(name for name in names if not Path(name).exists())


def _is_path(value: object) -> bool:
    return isinstance(value, str | OsPath)


def next_step(evidence: Evidence, gate: Gate | None, call: Call) -> Step:
    step = _review(evidence, gate, call) or _repair(call)
    if call.on_disk:
        return step
    return Step(f"{step.sentence} CORPUS stands for your data, saved as a file.", step.command)


def _review(evidence: Evidence, gate: Gate | None, call: Call) -> Step | None:
    if not evidence.reviewed:
        size, purpose = min(AUDIT_SIZE, len(evidence.folds.given)), "For a firm figure"
    elif gate and gate.more:
        size, purpose = gate.more, "To decide the gate"
    else:
        return None
    out, more = call.free_name("audit"), " more" * bool(evidence.reviewed)
    return Step(
        f"{purpose}, draw {size:,}{more} {evidence.rows} with this command, correct their "
        f"labels, and run estimate-noise again with --audit {out} added.",
        call.command("audit", "--after", size=size, out=out),
    )


def _repair(call: Call) -> Step:
    folder = _is_path(call.corpus) and not Path(str(call.corpus)).is_file()
    return Step(
        "To carry your corrections over to the rest of the corpus, repair a copy of it.",
        call.command("repair", "--audit", out=call.free_name("repaired", folder=folder)),
    )


def compare_command(evidence: Evidence, call: Call) -> str:
    """`compare` cuts a test split from one file, but a folder without one needs it named."""
    kind = evidence.estimate.commonest if evidence.tagging else "text"
    methods = {"methods": METHODS_FOR.get(kind or "", GENERAL_METHODS), "out": "comparison"}
    corpus = call.labelled.source.corpus
    cuttable = len(call.labelled.paths) - len(corpus.clean) == 1
    test = {} if corpus.test is not None or cuttable else {"test": NO_TEST_FILE}
    return shell_command("noiseperf compare", call.corpus, {**methods, **call.options, **test})
