"""Options that several commands share. Their names are those of the Python arguments."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

force_option = click.option(
    "--force",
    is_flag=True,
    help="Replace output files that were edited, or are not this command's.",
)

confidence_option = click.option(
    "--confidence", type=float, default=0.9, show_default=True, help="Of the interval."
)

seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="The first random seed."
)

training_options = together(
    click.option(
        "--model",
        help="bilstm (default), bilstm-wide, bilstm-large, bilstm-constant, window, an encoder's "
        "name or folder, or your own as file.py:name.",
    ),
    click.option("--vectors", help="A hub model, a GloVe or fastText text file, or scratch."),
    click.option("--epochs", type=click.IntRange(1), help="Passes over the training split."),
    click.option("--learning-rate", type=float, help="Replaces the recipe's."),
    click.option("--batch-size", type=click.IntRange(1), help="In tokens, or in texts."),
    seed_option,
    click.option("--jobs", type=click.IntRange(1), help="Trials at once. [default: all cores]"),
    click.option("--device", help="cpu or cuda. [default: cuda where there is one]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run the trials on this Dask cluster."),
)
