from typing import Any

import click

from noiseperf.cli.audit import predictions_options, reviewed_option
from noiseperf.cli.diagnosis_options import probabilities_option
from noiseperf.cli.options import (
    confidence_option,
    corpus_options,
    force_option,
    json_option,
    training_options,
)
from noiseperf.cli.output import show
from noiseperf.cli.progress import progress_bar


@click.command("repair")
@click.argument("corpus")
@click.option(
    "--audit",
    metavar="PATH",
    multiple=True,
    help="A corrected audit or a folder of them; one for each round.",
)
@click.option("--out", metavar="PATH", help="The corpus again: a file, or a folder for a folder.")
@reviewed_option
@click.option("--reviewed-only", is_flag=True, help="Put back the corrections, and nothing else.")
@predictions_options
@click.option(
    "--scores/--no-scores",
    default=None,
    help="Train the model before and after, and give its true scores. [default: if it is quick]",
)
@confidence_option
@probabilities_option
@corpus_options
@training_options
@force_option
@json_option
def command(corpus: str, as_json: bool, **options: Any) -> None:
    """Write the corpus again with better labels, learned from your audits."""
    from noiseperf.quality.repair.repair import repair

    if options["audit"] and not options["out"]:
        raise click.UsageError("Missing option '--out', where the repaired corpus goes.")
    with progress_bar("Preparing") as progress:
        result = repair(corpus, progress=progress, **options)
    show(result, as_json)
