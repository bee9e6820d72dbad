from typing import Any

import click

from noiseperf.cli.audit import reviewed_option
from noiseperf.cli.options import force_option, json_option, reading_options
from noiseperf.cli.output import show


@click.command("merge")
@click.argument("annotations", nargs=-1, required=True)
@click.option("--out", required=True, metavar="FILE", help="Its suffix names its format.")
@click.option(
    "--annotator-column",
    metavar="COLUMN",
    help="The column that names the annotators; or each annotator's own, as A,B,C.",
)
@click.option("--item-column", metavar="COLUMN", help="The column of the items' ids.")
@click.option("--abstain", metavar="LABEL", help="A label that is no vote, such as -1 or skip.")
@click.option("--texts", metavar="FILE", help="For a label matrix: each row's text, one a line.")
@click.option("--encoder", help="The hub model that reads the texts, or scratch for no download.")
@click.option(
    "--audit", metavar="PATH", multiple=True, help="A corrected audit of the merged labels."
)
@reviewed_option
@reading_options
@force_option
@json_option
def command(annotations: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Merge several annotators' labels, and measure each one's noise.

    ANNOTATIONS is an export or a table of votes; or a file for each annotator, or a folder or zip
    of those. Beside FILE go FILE.items.csv, FILE.annotators.csv and the report, FILE.html.
    """
    from noiseperf.quality.merge.merge import merge

    show(merge(annotations[0] if len(annotations) == 1 else annotations, **options), as_json)
