"""The options of whatever reads a corpus, typed so that editors show them."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, TypedDict, TypeVar, cast, get_args

from noiseperf.store.arguments import explaining_kinds
from noiseperf.store.files import PathLike

Dataset = Any  # data from Python: a list, DataFrame, datasets.Dataset, Corpus, ...
Function = TypeVar("Function", bound=Callable[..., Any])
Group = TypeVar("Group")


class ReadingOptions(TypedDict, total=False):
    """How to read a file; see `load_corpus`."""

    label_column: str | int | None
    text_column: str | int | None
    label_names: str | Sequence[str] | None
    strict: bool
    encoding: str | None


class CorpusOptions(ReadingOptions, total=False):
    """And where a corpus's other files are."""

    dev: PathLike | Dataset | None
    test: PathLike | Dataset | None
    corpora: PathLike | None


def only(group: type[Group], options: Mapping[str, object]) -> Group:
    """Those of the options that belong to a group."""
    return cast(Group, {name: options[name] for name in options if name in group.__annotations__})


def spelled_out(function: Function) -> Function:
    """List `**options: Unpack[Group]` by name in `help`, and refuse any other name."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    (group,) = get_args(rest.annotation)
    named += [
        rest.replace(
            name=name,
            kind=rest.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=kind,
        )
        for name, kind in group.__annotations__.items()
    ]
    known = [parameter.name for parameter in named]

    explained = explaining_kinds(function, signature.replace(parameters=named))

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        if unknown := [name for name in options if name not in known]:
            listed = ", ".join(known)
            raise TypeError(f"unexpected argument {unknown[0]!r}; the options are {listed}")
        return explained(*arguments, **options)

    checked.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
    return cast(Function, checked)
