"""estimate-noise, which is also `noiseperf estimate-noise`"""

from typing import Any

import click
from click.core import ParameterSource

from noiseperf.cli.audit import predictions_options, reviewed_option
from noiseperf.cli.diagnosis_options import diagnosis_options, run_diagnosis
from noiseperf.cli.options import json_option
from noiseperf.cli.output import GATE_STATUS, note, show
from noiseperf.errors import InputError
from noiseperf.formats.tables import parse_number

OF_A_SCORE = ("f1", "report", "noise", "method", "curves", "scored_on", "test_size", "items")
OF_BOTH = ("out", "plot_format", "force")


def _score(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """A score on 0-100, however it was typed: 61, 61% or 0.61."""
    if text is None:
        return None
    flag = option.opts[0]
    number = parse_number(text.strip().removesuffix("%"), flag)
    if "%" in text or not 0 < number <= 1:
        return number
    if number == 1:
        raise InputError(f"{flag} {text} is ambiguous; write 100 for a perfect score, or 1%")
    note(f"{flag} {text} is below 1, so it is read as a fraction: {100 * number:g}.")
    return round(100 * number, 10)


def _confidence(context: click.Context, option: click.Parameter, text: str) -> float:
    return parse_number(text, option.opts[0])


@click.command("estimate-noise", context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("corpus", required=False)
@click.option("--f1", metavar="SCORE", callback=_score, help="Your model's score: 61, 61% or 0.61.")
@click.option(
    "--report",
    metavar="FILE",
    help="Its per-class scores, from seqeval, conlleval or `noiseperf score`; ranks the families.",
)
@click.option("--noise", metavar="NAMES", help="Only these families, with commas between.")
@click.option("--method", help="Only this method's curves, where a study has several.")
@click.option(
    "--curves",
    default="conll2003",
    show_default=True,
    help="A study's folder, a forecast's file, a table of curves, a formulas file, "
    "conll2003 or published.",
)
@click.option(
    "--scored-on",
    type=click.Choice(["clean", "noisy"]),
    default="clean",
    show_default=True,
    help="Whether the test labels were clean, or as noisy as the training labels.",
)
@click.option(
    "--clean-f1",
    metavar="SCORE",
    callback=_score,
    help="What your model scores when trained on clean labels; rescales the curves.",
)
@click.option("--test-size", type=int, help="Entities (or texts) in your test set.")
@click.option("--items", type=int, help="Your training sentences or texts, for a study of sizes.")
@click.option(
    "--confidence", default="0.9", show_default=True, callback=_confidence, help="Of the intervals."
)
@diagnosis_options
@predictions_options
@reviewed_option
@json_option
@click.pass_context
def command(
    context: click.Context,
    corpus: str | None,
    clean_f1: float | None,
    confidence: float,
    as_json: bool,
    **options: Any,
) -> None:
    """Estimate label noise from a score (--f1, --report), or from the noisy CORPUS itself."""
    of_a_score = {name: options.pop(name) for name in OF_A_SCORE}
    if corpus is not None:
        _refuse(context, of_a_score, "is for reading a score; leave it out, or leave out CORPUS")
        result = run_diagnosis(corpus, confidence=confidence, clean_f1=clean_f1, **options)
        show(result, as_json)
        context.exit(GATE_STATUS.get(result.gate or "", 0))
    if (of_a_score["f1"] is None) == (of_a_score["report"] is None):
        raise InputError("give one of --f1 SCORE, --report FILE or a CORPUS; see --help")
    of_a_score |= {name: options.pop(name) for name in OF_BOTH}
    _refuse(context, options, "needs a CORPUS; it has no use with a score")
    from noiseperf.curves.inversion.invert import estimate_noise

    show(estimate_noise(clean_f1=clean_f1, confidence=confidence, **of_a_score), as_json)


def _refuse(context: click.Context, names: dict[str, Any], reason: str) -> None:
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[0]} {reason}")
