"""All that `noiseperf fit` does: several forms and engines, the two tests, and saving."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from noiseperf.curves.formulas.findings import Sharing, Symmetry, shared_formula_test, symmetry_test
from noiseperf.curves.formulas.fitting import fit_each
from noiseperf.curves.formulas.result import Fits, save_fits
from noiseperf.curves.formulas.search.engines import engine_named
from noiseperf.curves.formulas.surfaces import Surfaces, surfaces_of
from noiseperf.curves.formulas.table import CURVES_FILE, curves_of, locate, of_noises, read_columns
from noiseperf.errors import InputError
from noiseperf.report.result import Line, Result
from noiseperf.store.files import PathLike, write_figure
from noiseperf.store.outputs import PICTURES, Outputs, require_suffix


@dataclass(frozen=True, repr=False)
class FitAnalysis(Result):
    fits: Fits
    symmetry: list[Symmetry]
    shared: Sharing | None
    surfaces: Surfaces

    def to_dict(self) -> dict[str, Any]:
        return self.fits.to_dict() | {
            "symmetry": [test.to_dict() for test in self.symmetry],
            "shared": self.shared.to_dict() if self.shared else None,
            "surfaces": self.surfaces.to_dict()["surfaces"],
        }

    def lines(self) -> Iterator[Line]:
        for part in (self.fits, self.surfaces, "\n".join(map(str, self.symmetry)), self.shared):
            yield f"{part}\n" if part else None


def analyse(
    curves: PathLike,
    *,
    form: Sequence[str],
    search: Sequence[str],
    effort: float,
    noise: Sequence[str],
    scored_on: str,
    symmetry: bool,
    shared: Sequence[str],
    out: PathLike | None,
    plot: PathLike | None,
    seed: int,
    force: bool,
) -> FitAnalysis:
    """The arguments are the command's flags."""
    require_suffix(plot, "plot", PICTURES)
    inputs = [locate(curves, CURVES_FILE)]
    formulas, picture = (Outputs("fit", [path], inputs=inputs, force=force) for path in (out, plot))
    for engine in search:
        engine_named(engine)
    if (symmetry or shared) and scored_on != "clean":
        raise InputError("the symmetry and sharing tests are of scores on clean labels")
    chosen = of_noises(curves_of(read_columns(curves), scored_on), noise)
    sharing = of_noises(chosen, shared)
    default = [] if search else ["noisy" if scored_on == "noisy" else "universal"]
    fits = fit_each(chosen, list(form or default), seed, required=True)
    for engine in search:
        from noiseperf.curves.formulas.search.searching import search_each  # sympy loads slowly

        fits += search_each(chosen, engine, seed, effort, required=not fits)
    done = {fit.origin for fit in fits}
    fits.unfitted = tuple(each for each in fits.unfitted if each[0] not in done)
    if out:
        with formulas.writing():
            save_fits(fits, out)
    if plot:
        with picture.writing():
            write_figure(fits.plot(), plot, dpi=150)
    sized = scored_on == "clean" and len({curve.origin.size for curve in chosen}) > 1
    return FitAnalysis(
        fits,
        [symmetry_test(fit) for fit in fit_each(chosen, ["universal"], 0)] if symmetry else [],
        shared_formula_test(fit_each(sharing, ["universal"], 0)) if shared else None,
        surfaces_of(chosen) if sized else Surfaces(),
    )
