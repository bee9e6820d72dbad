from typing import Any

import click

from noiseperf.cli.options import force_option, json_option, reading_options
from noiseperf.cli.output import show


@click.command("score")
@click.argument("gold")
@click.argument("predicted", required=False)
@click.option("--predicted-column", metavar="COLUMN", help="If it is not the --label-column.")
@click.option("--matrix", metavar="FILE", help="Write the transition matrix, for --noise FILE.")
@reading_options
@force_option
@json_option
def command(gold: str, predicted: str | None, as_json: bool, **options: Any) -> None:
    """Score predicted or noisy labels against true ones, and sort the errors by kind.

    Each is a file, or a folder of splits.
    Without PREDICTED, GOLD holds both: as its last two columns of tags, or as the flags say.
    """
    from noiseperf.quality.score import score

    show(score(gold, predicted, **options), as_json)
