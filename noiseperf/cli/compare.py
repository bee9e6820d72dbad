from typing import Any

import click

from noiseperf.cli.options import corpus_options, force_option, json_option, training_options
from noiseperf.cli.output import plot_format_option, show
from noiseperf.models.methods.builtin import MAX_CANDIDATES, METHODS


@click.command("compare")
@click.argument("corpus", required=False)
@click.option("--out", required=True, metavar="DIR", help="For the results; run again to resume.")
@click.option(
    "--methods",
    help=f"Of {', '.join(METHODS)}; with settings, as in gce:q=0.4; or your own loss, "
    "as file.py:name. ce is always run. "
    "[default: gce and stgn; for tagging also o-bias and missed; "
    "forward with --matrix; noise-model with --clean-sample]",
)
@click.option("--baseline", default="ce", show_default=True, help="The method that gains are over.")
@click.option("--noise", help="To inject, such as uni. [default: the corpus's own labels]")
@click.option("--levels", help="Of --noise, such as 0.2,0.4. [default: 0.4]")
@click.option(
    "--noise-rate",
    metavar="R|auto",
    help="For STGN: the share of wrong tokens or texts. [default: true if injected, else auto]",
)
@click.option(
    "--matrix", metavar="FILE|auto", help="For forward. [default: true if injected, else auto]"
)
@click.option(
    "--clean-sample", metavar="FILE", help="For noise-model: some training text, with true labels."
)
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True, help="Per method.")
@click.option(
    "--tune",
    type=click.IntRange(1, MAX_CANDIDATES),
    default=1,
    show_default=True,
    help="Values of its main setting that each method tries.",
)
@click.option("--diagnostics", is_flag=True, help="Add STGN's sensitivity and ablation runs.")
@training_options
@corpus_options
@plot_format_option
@force_option
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Compare robust methods on CORPUS (by default, the sample)."""
    from noiseperf.cli.progress import progress_bar
    from noiseperf.curves.comparison.compare import compare

    with progress_bar() as progress:
        result = compare(progress=progress, **options)
    show(result, as_json)
