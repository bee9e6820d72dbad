"""The parts of a transformers model, by hub name or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import transformers

from noiseperf.errors import InputError
from noiseperf.models.hub import REVISIONS
from noiseperf.models.recipes import RECIPES

HEADS = {
    "tagging": "AutoModelForTokenClassification",
    "classification": "AutoModelForSequenceClassification",
    "choice": "AutoModelForMultipleChoice",
}


def load_part(loader: str, name: str, **options: Any) -> Any:
    """`loader` names one of transformers' Auto classes. No code of the model's own is run."""
    try:
        with quiet():
            return getattr(transformers, loader).from_pretrained(
                name, revision=REVISIONS.get(name, "main"), trust_remote_code=False, **options
            )
    except Exception as error:  # the hub's client and the loaders raise many unrelated types
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"the model {name} did not load ({cause}); give {', '.join(RECIPES)}, "
            "or a transformers encoder's hub name or folder"
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Every trial would otherwise print that its head is new."""
    log = transformers.utils.logging
    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()
