import sys
from typing import Any

import click

from noiseperf.cli.audit import question_options
from noiseperf.cli.diagnosis_options import probabilities_option
from noiseperf.cli.options import (
    confidence_option,
    corpus_options,
    force_option,
    json_option,
    shared_options,
    training_options,
)
from noiseperf.cli.output import note, show
from noiseperf.cli.progress import progress_bar
from noiseperf.options import REVIEWING


@click.command("review")
@click.argument("corpus")
@click.option("--out", required=True, metavar="DIR", help="For the audits and the repaired corpus.")
@click.option("--size", type=int, help="Items in a round. [default: 100, then 50]")
@click.option("--reviewers", metavar="A,B,...", help="A link for each, with some items shared.")
@click.option("--public-url", metavar="URL", help="Where your proxy or tunnel shows the page.")
@click.option("--port", type=int, default=0, help="On 127.0.0.1. [default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@question_options
@click.option("--metric", help="For --predictions, as in evaluate.")
@shared_options(REVIEWING)
@confidence_option
@probabilities_option
@corpus_options
@training_options
@force_option
@json_option
def command(corpus: str, as_json: bool, no_browser: bool, **options: Any) -> None:
    """Correct labels in a browser, and end with the repaired corpus.

    With --predictions or --by, it ends with the true scores or shares instead.
    """
    from noiseperf.quality.review.review import review

    with progress_bar("Preparing") as progress:
        served = review(corpus, progress=progress, **options)
    with served:
        show(served, as_json)
        note("Ctrl-C stops, and the same command resumes.")
        if sys.stdout.isatty() and not (no_browser or as_json):
            served.open_browser()
        served.wait()
    if served.result is None:
        note(f"Stopped after {served.reviewed:,} reviewed; the same command resumes.")
    elif not as_json:
        show(served.result, as_json)
