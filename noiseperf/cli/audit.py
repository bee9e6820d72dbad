from typing import Any

import click

from noiseperf.cli.diagnosis_options import probabilities_option
from noiseperf.cli.options import (
    corpus_options,
    force_option,
    json_option,
    shared_options,
    together,
    training_options,
)
from noiseperf.cli.output import show
from noiseperf.cli.progress import progress_bar
from noiseperf.options import REVIEWING

reviewed_option = together(
    click.option(
        "--reviewed",
        type=click.IntRange(1),
        multiple=True,
        metavar="N",
        help="Only the first N items of the last audit were reviewed.",
    ),
    shared_options(REVIEWING),
)

predictions_options = together(
    click.option(
        "--predictions",
        metavar="FILE",
        multiple=True,
        help="A system's labels for CORPUS: a file, a saved model, or a column. Give it for each.",
    ),
    click.option("--predicted-column", metavar="COLUMN", help="Of the labels in those files."),
    click.option(
        "--rename", metavar="OLD=NEW", multiple=True, help="What a system's label stands for."
    ),
)
question_options = together(
    predictions_options,
    click.option("--by", metavar="COLUMN", help="Figures are wanted for each value of it."),
)


@click.command("audit")
@click.argument("corpus")
@click.option("--size", type=int, default=100, show_default=True, help="Sentences or texts.")
@click.option(
    "--out", required=True, metavar="PATH", help="The file to correct; for a team, a folder."
)
@click.option("--format", metavar="label-studio|doccano|xlsx", help="[default: the corpus's own]")
@click.option("--reviewers", metavar="A,B,...", help="A file for each, with some items shared.")
@click.option(
    "--disputed", is_flag=True, help="The items on which --after's reviewers are divided."
)
@click.option(
    "--after", metavar="PATH", multiple=True, help="A corrected earlier round; give them all."
)
@question_options
@reviewed_option
@probabilities_option
@corpus_options
@training_options
@force_option
@json_option
def command(corpus: str, as_json: bool, **options: Any) -> None:
    """Draw items to correct by hand, for repair and estimate-noise.

    With --predictions or --by, the draw is aimed at what evaluate needs to know.
    """
    from noiseperf.quality.audit.audit import audit

    with progress_bar() as progress:
        result = audit(corpus, progress=progress, **options)
    show(result, as_json)
