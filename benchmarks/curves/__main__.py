"""The curves beside the paper's, the formulas and searches, and how good forecasts are."""

import warnings

from benchmarks.common import main
from benchmarks.curves import forecasts, formulas, settings, training


def arguments(parser):
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--engines", nargs="+", default=["gplearn", "operon", "pysr"])
    experiments = list(training.EXPERIMENTS)
    parser.add_argument("--experiments", nargs="+", choices=experiments, default=experiments)
    parser.add_argument("--settings", nargs="+", choices=settings.SETTINGS, help="of forecasts")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [formulas.formulas, formulas.optimum, formulas.search, formulas.design]
    parts += [training.trials, training.realistic, training.causes, training.recipes]
    main(__doc__, [*parts, settings.references, forecasts.forecasts], arguments)
