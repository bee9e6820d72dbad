"""FILE.plan.json: which items an audit file holds, and how many each one stands for."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from noiseperf.corpus.items import Texts
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import InputError
from noiseperf.store.files import PathLike, file_checksum, write_text

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Earlier:
    """A round that was reviewed before this one was drawn."""

    file: str  # only to name it in messages
    reviewed: int  # how far the reviewer had got


@dataclass(frozen=True)
class Plan:
    splits: dict[str, str]  # a digest of each split's text
    ids: list[tuple[str, int]]  # the split and row of each item, in the file's order
    weights: list[float]  # 1 / the chance of being drawn, so 1 for an item that was chosen
    uncorrected: str | None = None  # a digest of the file as it was drawn
    # Format 1 has none of these, and lists its items in the order of the corpus.
    labels: str | None = None  # a digest of the items' labels as drawn
    after: dict[str, Earlier] = field(default_factory=dict)  # by their plans' `name`
    unreviewed: list[int] = field(default_factory=list)  # positions that nobody has decided
    shuffled: bool = False

    @property
    def name(self) -> str:
        """Stays the same when the files are renamed."""
        return _digest(self.ids)


def plan_path(audit: PathLike) -> Path:
    return Path(f"{audit}.plan.json")


def write_plan(audit: PathLike, plan: Plan) -> None:
    stored = {"format_version": FORMAT_VERSION, **asdict(plan)}
    write_text(plan_path(audit), json.dumps(stored) + "\n")


def read_plan(audit: PathLike) -> Plan:
    path = plan_path(audit)
    if not path.is_file():
        raise InputError(
            f"{path} is missing; keep the plan that `noiseperf audit` wrote beside {audit}, "
            "and rename the two together"
        )
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format_version"]) not in (1, FORMAT_VERSION):
            raise InputError(f"{path} has format version {version}; upgrade noiseperf to read it")
        ids = [(str(name), int(row)) for name, row in stored["ids"]]
        weights = [float(weight) for weight in stored["weights"]]
        fitting = len(weights) == len(ids) == len(set(ids))
        if not fitting or not all(1 <= weight < np.inf for weight in weights):
            raise ValueError("ids and weights that do not go together")
        plan = Plan(dict(stored["splits"]), ids, weights, stored.get("uncorrected"))
        if version == 1:
            return plan
        return replace(
            plan,
            labels=stored["labels"],
            after={
                name: Earlier(str(each["file"]), int(each["reviewed"]))
                for name, each in stored["after"].items()
            },
            unreviewed=[int(position) for position in stored["unreviewed"]],
            shuffled=bool(stored["shuffled"]),
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be read ({error}); restore it, or draw again") from None


def text_digest(split: Labels) -> str:
    """Of the text alone, so the format and the set of labels may differ."""
    prompts = split if isinstance(split, SpanLabels) else split.on(Texts(split.texts))
    return _digest(prompts.items.words())


def label_digest(split: Labels) -> str:
    return _digest(
        [(start, end, split.labels[kind]) for start, end, kind in split.spans().tolist()]
    )


def file_digest(path: PathLike) -> str:
    return file_checksum(path)[:16]


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
