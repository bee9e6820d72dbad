"""The answer of an inversion: for each family, the levels that fit a score."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

MEANINGS = {
    "flat": "flat: the score barely depends on the level there, so read the interval only.",
    "ambiguous": "ambiguous: several levels fit, one row each.",
    "out_of_range": "out_of_range: no level of that family gives this score.",
}


@dataclass(frozen=True)
class Estimate:
    """`status` is ok, flat, ambiguous or out_of_range; in the last, the levels are None.

    `probability` is the family's, among those compared; only per-class scores give one.
    """

    noise: str | None
    method: str | None
    level: float | None
    low: float | None
    high: float | None
    status: str
    probability: float | None = None


@dataclass(frozen=True, repr=False)
class Estimates:
    """`curves` says what was inverted, and `notes` what a reader should know about the answer."""

    estimates: list[Estimate]
    f1: float
    scored_on: str
    confidence: float
    curves: str
    notes: list[str] = field(default_factory=list)
    metric: str = "F1"  # what `f1` holds: "accuracy" where the curves are of whole texts

    def __getitem__(self, index: int) -> Estimate:
        return self.estimates[index]

    def __len__(self) -> int:
        return len(self.estimates)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.estimates).astype(dict.fromkeys(("level", "low", "high"), float))

    def _repr_html_(self) -> str:
        from html import escape

        table = self.to_frame().to_html(index=False, float_format="%.3f", na_rep="")
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._remarks())
        return f"<p>{escape(self._heading())}</p>{table}{notes}"

    def _heading(self) -> str:
        score = f"{self.metric.capitalize()} {self.f1:.4g}"
        return f"{score} on {self.scored_on} labels, read off {self.curves}"

    def _remarks(self) -> list[str]:
        statuses = {row.status for row in self.estimates}
        return [text for status, text in MEANINGS.items() if status in statuses] + self.notes

    def __repr__(self) -> str:
        rows = self.estimates
        columns = {
            "noise": [row.noise or "curve" for row in rows],
            "method": [row.method or "" for row in rows],
            "probability": [_shown(row.probability) for row in rows],
            "level ε": [_shown(row.level) for row in rows],
            f"{100 * self.confidence:g}% interval": [
                "-" if row.level is None else f"{row.low:.3f} to {row.high:.3f}" for row in rows
            ],
            "status": [row.status for row in rows],
        }
        if len({row.method for row in rows}) == 1:
            del columns["method"]
        if rows[0].probability is None:
            del columns["probability"]
        padded = [
            [cell.ljust(max(map(len, [name, *cells]))) for cell in (name, *cells)]
            for name, cells in columns.items()
        ]
        table = ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
        return "\n".join([self._heading(), "", *table, "", *self._remarks()]).rstrip()


def _shown(number: float | None) -> str:
    return "-" if number is None else f"{number:.3f}"
