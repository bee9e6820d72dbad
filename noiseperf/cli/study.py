from typing import Any

import click

from noiseperf.cli.options import corpus_options, force_option, json_option, training_options
from noiseperf.cli.output import plot_format_option, show


@click.command("study")
@click.argument("corpus", required=False)
@click.option("--out", required=True, metavar="DIR", help="For the results; run again to resume.")
@click.option("--noise", help="Such as f12,uni,swap:PER:ORG,my.csv. [default: all that fit]")
@click.option("--levels", help="0,0.1,0.5 or 0.01:0.99:0.01. [default: up to 12, picked to fit]")
@click.option("--sizes", help="Shares of the training data, such as 0.25,0.5,1. [default: 1]")
@click.option("--seeds", type=click.IntRange(1), default=1, help="Trials at each level.")
@click.option(
    "--methods", default="ce", show_default=True, help="Trainers, such as ce,stgn,file.py:name."
)
@training_options
@corpus_options
@plot_format_option
@force_option
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Measure what label noise costs on CORPUS (by default, the sample)."""
    from noiseperf.cli.progress import progress_bar
    from noiseperf.curves.studies.study import study

    with progress_bar() as progress:
        result = study(progress=progress, **options)
    show(result, as_json)
