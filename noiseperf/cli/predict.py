from typing import Any

import click

from noiseperf.cli.options import force_option, json_option, reading_options
from noiseperf.cli.output import show


@click.command("predict")
@click.argument("model")
@click.argument("file")
@click.option("--out", required=True, metavar="FILE", help="Where the labelled copy goes.")
@click.option("--device", help="For an encoder: cpu or cuda. [default: cuda where there is one]")
@reading_options
@force_option
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Label FILE with the MODEL that train saved.

    FILE is a corpus file, with labels or without, or plain text with one item a line.
    """
    from noiseperf.training.predict import predict

    show(predict(**options), as_json)
