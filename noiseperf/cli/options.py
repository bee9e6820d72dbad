"""Options that several commands share. Their names are those of the Python arguments."""

from collections.abc import Callable
from typing import Any

import click

from noiseperf.options import READING, RECIPE, RUNNING, SOURCES, declared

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


def shared_options(*groups: str) -> Decorator:
    """The flags of these groups of `Options`."""
    kinds: dict[object, Any] = {int | None: click.IntRange(1), float | None: float}
    return together(
        *(
            click.option(
                f"--{each.name.replace('_', '-')}",
                type=kinds.get(each.type),
                is_flag=each.type is bool,
                metavar=each.metadata["metavar"],
                help=each.metadata["help"],
            )
            for each in declared(*groups)
            if each.metadata["help"]
        )
    )


reading_options = shared_options(READING)
corpus_options = shared_options(READING, SOURCES)
training_options = together(shared_options(RECIPE), seed_option, shared_options(RUNNING))
