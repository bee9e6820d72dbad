"""Pickles that hold the user's code itself, for workers that cannot import it."""

import io
import sys
from functools import lru_cache
from types import ModuleType
from typing import Any

import cloudpickle

from noiseperf.models.own.fingerprint import is_users


def modules_named(names: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules[name] for name in names & sys.modules.keys()}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A cached function is otherwise pickled as a name, which a worker cannot look up."""
        if hasattr(type(value), "cache_info") and is_users(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def dumps(value: object, by_value: set[str]) -> bytes:
    modules = modules_named(by_value - cloudpickle.list_registry_pickle_by_value()).values()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        stream = io.BytesIO()
        _Pickler(stream).dump(value)
        return stream.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
