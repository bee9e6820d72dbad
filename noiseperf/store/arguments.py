"""A wrong kind of argument as an InputError that says what is wanted."""

import inspect
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from noiseperf.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# What may stand for a type, and what to call it.
KINDS: dict[type, tuple[Any, str]] = {
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    bool: (object, "True or False"),
    str: (str, "a string"),
    os.PathLike: (os.PathLike, "a path"),
    Mapping: (Mapping, "a dict"),
}
LISTS = (Sequence, Iterable, list, tuple)


def explaining_kinds(function: Function, signature: inspect.Signature | None = None) -> Function:
    """If a call fails, and an argument is not what its annotation says, say that instead.

    Checking only then costs nothing, and refuses no call that would have worked.
    """
    signature = signature or inspect.signature(function)

    @wraps(function)
    def explained(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except (TypeError, ValueError, AttributeError, LookupError) as error:
            if not isinstance(error, InputError) and (
                why := _misfit(signature, arguments, options)
            ):
                raise InputError(why) from error
            raise

    return cast(Function, explained)


def kind_of(value: object) -> str:
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"


def _misfit(signature: inspect.Signature, arguments: Any, options: Any) -> str | None:
    try:
        given = signature.bind(*arguments, **options).arguments
    except TypeError:
        return None
    for name, value in given.items():
        wanted = signature.parameters[name].annotation
        if not _fits(value, wanted):
            shown = repr(value) if isinstance(value, str | float | int | list) else kind_of(value)
            return f"{name} is {shown[:60]}; give {_described(wanted)}"
    return None


def _fits(value: object, wanted: Any) -> bool:
    origin, parts = get_origin(wanted) or wanted, get_args(wanted)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return any(isinstance(value, type(part)) for part in parts)
    if origin in LISTS:
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            return False
        listed = isinstance(value, list | tuple) and parts and origin is not tuple
        return all(_fits(item, parts[0]) for item in value) if listed else True
    if origin in (Any, inspect.Parameter.empty) or not isinstance(origin, type):
        return True
    try:
        return isinstance(value, KINDS.get(origin, (origin,))[0])
    except TypeError:  # a protocol cannot be asked
        return True


def _described(wanted: Any) -> str:
    origin, parts = get_origin(wanted) or wanted, get_args(wanted)
    if origin in (Union, UnionType):
        names = dict.fromkeys(_described(part) for part in parts if part is not NoneType)
        if "a path" in names or any(part is Path for part in parts):
            names.pop("a string", None)
        return " or ".join(names)
    if origin is Literal:
        return " or ".join(map(repr, parts))
    if origin in LISTS:
        return f"a list, each item {_described(parts[0])}" if parts else "a list"
    if origin is Path:
        return "a path"
    return KINDS[origin][1] if origin in KINDS else f"a {getattr(origin, '__name__', origin)}"
