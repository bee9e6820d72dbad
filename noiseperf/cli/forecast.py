from typing import Any

import click

from noiseperf.cli.corpus_options import corpus_options
from noiseperf.cli.options import json_option, training_options
from noiseperf.cli.output import show


@click.command("forecast")
@click.argument("corpus", required=False)
@click.option("--noise", help="Matrices, such as f12,uni,my.csv. [default: all that fit]")
@click.option("--levels", help="0,0.1,0.5 or 0.01:0.99:0.01. [default: 0:1:0.05]")
@training_options
@corpus_options
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Predict the curve of any matrix on CORPUS from six trainings, which are cached."""
    from noiseperf.cli.progress import progress_bar
    from noiseperf.studies.forecast import forecast

    with progress_bar("Calibrating") as progress:
        result = forecast(progress=progress, **options)
    show(result, as_json)
