from typing import Any

import click

from noiseperf.cli.options import force_option, json_option, reading_options, seed_option
from noiseperf.cli.output import show
from noiseperf.formats.tables import parse_number


@click.command("corrupt")
@click.argument("file")
@click.option(
    "--noise",
    required=True,
    metavar="NAME",
    help="uni, swap:PER:ORG, realistic, missed:3+type:1@consistent, ... or a matrix's CSV file.",
)
@click.option("--level", required=True, metavar="E", help="From 0 to 1.")
@click.option("--out", required=True, metavar="FILE", help="Where the noisy copy goes.")
@seed_option
@reading_options
@force_option
@json_option
def command(file: str, level: str, as_json: bool, **options: Any) -> None:
    """Write a copy of a file, in its own format, with noisy labels."""
    from noiseperf.quality.corrupt import corrupt

    show(corrupt(file, level=parse_number(level, "--level"), **options), as_json)
