from typing import Any

import click

from noiseperf.cli.audit import question_options, reviewed_option
from noiseperf.cli.options import confidence_option, force_option, json_option, reading_options
from noiseperf.cli.output import GATE_STATUS, html_option, plot_option, show


@click.command("evaluate")
@click.argument("corpus")
@question_options
@click.option(
    "--audit", metavar="PATH", multiple=True, help="A corrected audit, or a review's folder."
)
@click.option(
    "--metric",
    help="accuracy, f1, precision or recall; also as macro-f1, or for one class as f1:LABEL. "
    "[default: span F1, or accuracy]",
)
@click.option("--ignore", metavar="LABEL", multiple=True, help="Leave this class out of the score.")
@click.option("--each-class", is_flag=True, help="Give each class's own score too.")
@click.option(
    "--fail-below",
    type=float,
    metavar="SCORE",
    help="Exit with 1 if a system's true score is below this, and with 3 if that cannot be told.",
)
@confidence_option
@reviewed_option
@reading_options
@html_option
@plot_option
@force_option
@json_option
@click.pass_context
def command(context: click.Context, corpus: str, as_json: bool, **options: Any) -> None:
    """Estimate true scores, when the test labels are noisy too.

    CORPUS is a test set with noisy labels, or a table of an LLM judge's verdicts. With no
    --predictions, its own labels are scored, and each class's true share is given.
    """
    from noiseperf.quality.evaluation.evaluate import evaluate

    result = evaluate(corpus, **options)
    show(result, as_json)
    context.exit(GATE_STATUS.get(result.gate or "", 0))
