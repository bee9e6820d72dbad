"""All that `noiseperf fit` does: several forms and engines, the two tests, and saving."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noiseperf.curves.formulas.curves import CURVES_FILE, Source, locate, read_curves, with_noises
from noiseperf.curves.formulas.findings import Sharing, Symmetry, shared_formula_test, symmetry_test
from noiseperf.curves.formulas.fitting import fit_curves
from noiseperf.curves.formulas.result import Fits
from noiseperf.curves.formulas.search.engines import engine_named
from noiseperf.curves.formulas.storage import save_fits
from noiseperf.curves.formulas.surfaces import Surfaces, fit_surfaces
from noiseperf.errors import InputError, holding_warnings, warn
from noiseperf.store.files import PathLike, write_figure
from noiseperf.store.outputs import PICTURES, Outputs, require_suffix

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Analysis:
    fits: Fits
    symmetry: list[Symmetry]
    shared: Sharing | None
    surfaces: Surfaces = field(default_factory=Surfaces)

    def to_dict(self) -> dict[str, Any]:
        return self.fits.to_dict() | {
            "symmetry": [test.to_dict() for test in self.symmetry],
            "shared": self.shared.to_dict() if self.shared else None,
            "surfaces": self.surfaces.to_dict()["surfaces"],
        }

    def __str__(self) -> str:
        parts = [self.fits, self.surfaces, "\n".join(map(str, self.symmetry)), self.shared]
        return "\n\n".join(str(part) for part in parts if part)


def analyse(
    curves: Source,
    *,
    form: Sequence[str] = (),
    search: Sequence[str] = (),
    effort: float = 1.0,
    noise: Sequence[str] = (),
    scored_on: str = "clean",
    symmetry: bool = False,
    shared: Sequence[str] = (),
    out: PathLike | None = None,
    plot: PathLike | None = None,
    seed: int = 0,
    force: bool = False,
) -> Analysis:
    require_suffix(plot, "plot", PICTURES)
    inputs = [locate(curves, CURVES_FILE)] if isinstance(curves, str | Path) else []
    formulas, picture = (Outputs("fit", [path], inputs=inputs, force=force) for path in (out, plot))
    for engine in search:
        engine_named(engine)
    table = with_noises(read_curves(curves), noise)
    sharing = with_noises(table, shared)
    if (symmetry or shared) and scored_on != "clean":
        raise InputError("the symmetry and sharing tests are of scores on clean labels")
    default = [] if search else ["noisy" if scored_on == "noisy" else "universal"]
    sized = scored_on == "clean" and "size" in table and table["size"].nunique() > 1
    fits = _fits(table, form or default, search, scored_on, seed, effort)
    if out:
        with formulas.writing():
            save_fits(fits, out)
    if plot:
        with picture.writing():
            write_figure(fits.plot(), plot, dpi=150)
    return Analysis(
        fits,
        [symmetry_test(fit) for fit in fit_curves(table)] if symmetry else [],
        shared_formula_test(fit_curves(sharing)) if shared else None,
        fit_surfaces(table) if sized else Surfaces(),
    )


def _fits(
    table: "pd.DataFrame",
    forms: Sequence[str],
    engines: Sequence[str],
    scored_on: str,
    seed: int,
    effort: float,
) -> Fits:
    """When nothing can be fitted, the warning that says why becomes the error."""
    fits = Fits()
    with holding_warnings() as caught:
        for form in forms:
            fits += fit_curves(table, form, scored_on=scored_on, seed=seed)
        for engine in engines:
            from noiseperf.curves.formulas.search.searching import (
                search_curves,  # sympy is slow to import
            )

            fits += search_curves(table, engine, scored_on=scored_on, seed=seed, effort=effort)
    if not fits:
        raise InputError(caught[0])
    for warning in caught:
        warn(warning)
    return fits
