"""What to do after a diagnosis, as commands with the user's own paths."""

from dataclasses import dataclass

from noiseperf.quality.audit.commands import Call
from noiseperf.quality.diagnosis.evidence import Evidence
from noiseperf.quality.diagnosis.gate import Gate
from noiseperf.report.shell import shell_command

METHODS_FOR = {
    "missed": "missed,self-train,o-bias",
    "type": "forward,gce",
    "text": "gce,stgn,forward",
}
GENERAL_METHODS = "gce,stgn"
NO_TEST_FILE = "CLEAN_TEST_FILE"
AUDIT_SIZE = 100


@dataclass(frozen=True)
class Step:
    sentence: str
    command: str


def next_step(evidence: Evidence, gate: Gate | None, call: Call) -> Step:
    if not evidence.reviewed:
        size = min(AUDIT_SIZE, len(evidence.folds.given))
        step = _review(f"For a firm figure, draw {size} {evidence.rows}", call.audit(size))
    elif gate and gate.more:
        purpose = f"To decide the gate, draw {gate.more:,} more {evidence.rows}"
        step = _review(purpose, call.audit(gate.more))
    else:
        purpose = "To carry your corrections over to the rest of the corpus, repair a copy of it."
        step = Step(purpose, call.repair())
    if call.on_disk:
        return step
    return Step(f"{step.sentence} CORPUS stands for your data, saved as a file.", step.command)


def _review(purpose: str, command: str) -> Step:
    then = "correct their labels, and run estimate-noise again, adding the file as --audit"
    return Step(f"{purpose} with this command, {then}.", command)


def compare_command(evidence: Evidence, call: Call, own_model: bool) -> str:
    """`compare` cuts a test split from one file, but a folder without one needs it named.

    A user's model takes no loss, so `compare` chooses its methods.
    """
    kind = evidence.estimate.commonest if evidence.tagging else "text"
    methods = None if own_model else METHODS_FOR.get(kind or "", GENERAL_METHODS)
    corpus = call.corpus
    cuttable = len(call.corpus.paths) - len(corpus.clean) == 1
    test = {} if corpus.test is not None or cuttable else {"test": NO_TEST_FILE}
    options = {
        "methods": methods,
        "out": "comparison",
        **call.options,
        **test,
        "probabilities": None,
    }
    return shell_command("noiseperf compare", call.source, options)
