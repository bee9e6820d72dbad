"""The part of estimate-noise that takes a CORPUS."""

from typing import TYPE_CHECKING, Any

import click

from noiseperf.cli.corpus_options import corpus_options
from noiseperf.cli.options import force_option, together, training_options

if TYPE_CHECKING:
    from noiseperf.diagnosis.result import Diagnosis

probabilities_option = click.option(
    "--probabilities",
    metavar="FILE",
    help="Your own model's out-of-fold probabilities (CSV or .npy), in place of training.",
)

diagnosis_options = together(
    click.option("--audit", metavar="FILE", help="The corrected file of `noiseperf audit`."),
    probabilities_option,
    click.option("--out", metavar="DIR", help="Write the suspects, matrix, plot and report here."),
    corpus_options,
    training_options,
    force_option,
)


def run_diagnosis(corpus: str, **options: Any) -> "Diagnosis":
    from noiseperf.cli.progress import progress_bar
    from noiseperf.diagnosis.diagnose import diagnose

    with progress_bar() as progress:
        return diagnose(corpus, progress=progress, **options)
