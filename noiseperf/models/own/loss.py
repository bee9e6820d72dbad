"""A user's loss, made one more kind of method. Needs no torch."""

import inspect
import math
from functools import partial
from typing import TYPE_CHECKING, Any

from noiseperf.errors import InputError
from noiseperf.models.methods.builtin import Kind
from noiseperf.models.own.code import OwnCode, running, with_argument

if TYPE_CHECKING:
    from noiseperf.models.methods.setting import Setting


class LossSetting:
    """What a function that makes a loss is given, afresh for each trial.

    `num_samples` counts the training tokens, or texts; the criterion's ids lie below it.
    """

    def __init__(self, num_samples: int, num_classes: int, noise_rate: float, epochs: int) -> None:
        self.num_samples, self.num_classes, self.epochs = num_samples, num_classes, epochs
        self._noise_rate, self._rate_read = noise_rate, False

    @property
    def noise_rate(self) -> float:
        """The share of wrong labels, from 0 to 1. Results mark a loss that has read it."""
        self._rate_read = True
        return self._noise_rate


def own_kind(code: OwnCode) -> Kind:
    """Its settings are the function's further parameters that have a number as their default."""
    maker = code.value
    is_criterion = hasattr(maker, "forward") and not isinstance(maker, type)
    signature = callable(maker) and not is_criterion and inspect.signature(maker)
    others = list(signature.parameters.values())[1:] if signature else []
    if not signature or any(
        p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in others
    ):
        raise InputError(
            f"{code.name} is no method; give a method's name, or a function that takes a setting "
            "(num_samples, num_classes, noise_rate) and returns a new module for each trial, "
            "called as criterion(logits, labels, ids), such as `lambda setting: MyLoss()`"
        )
    numbers = {p.name: type(p.default) for p in others if type(p.default) in (bool, int, float)}
    ranges = dict.fromkeys(numbers, (-math.inf, math.inf))
    return Kind(code.name, partial(_make, code, numbers), ranges, needs="rate", code=code)


def _make(code: OwnCode, numbers: dict[str, type], setting: "Setting") -> Any:
    from noiseperf.models.own.criterion import OwnLoss

    given = setting.given
    sizes = len(given.classes), len(given.labels)
    told = LossSetting(*sizes, setting.noise_rate, setting.recipe.epochs)
    values = {name: setting.values[name] for name in numbers.keys() & setting.values.keys()}
    values |= {name: numbers[name](v) for name, v in values.items() if numbers[name](v) == v}
    with running(f"your loss {code.name}", "as it was made"):
        criterion = with_argument(
            partial(code.value, **values) if values else code.value, told, "setting"
        )
    return OwnLoss(criterion, code.name, lambda: told._rate_read)
