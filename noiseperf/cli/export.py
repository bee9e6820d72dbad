from typing import Any

import click

from noiseperf.cli.options import force_option, json_option
from noiseperf.cli.output import show


@click.command("export")
@click.argument("model")
@click.option("--out", required=True, metavar="DIR", help="For the graph, tokenizer and script.")
@force_option
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Write the MODEL that train saved as ONNX, to run without torch."""
    from noiseperf.training.export import export

    show(export(**options), as_json)
