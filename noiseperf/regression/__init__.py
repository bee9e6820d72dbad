"""Formulas for the score in terms of the noise level."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from noiseperf.regression.fitting import fit, fit_curves
from noiseperf.regression.result import Fit, Fits
from noiseperf.regression.storage import load_fits, save_fits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Fit", "Fits", "fit", "fit_curves", "load_fits", "plot_fits", "save_fits"]


def plot_fits(fits: Iterable[Fit]) -> "Figure":
    """One panel a fit, with its points and bands. Matplotlib loads only now."""
    return Fits(fits).plot()
