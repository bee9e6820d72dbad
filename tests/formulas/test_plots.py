import io

import pandas as pd
import pytest
from matplotlib.figure import Figure

from noiseperf.curves.formulas.fitting import fit, fit_curves
from noiseperf.curves.formulas.result import Fits, load_fits


def test_a_plot_shows_the_points_the_formula_and_two_bands(simulate):
    levels, scores = simulate()
    found = fit(levels, scores)
    ax = found.plot(Figure().add_subplot())
    points, line = ax.lines
    assert points.get_ydata() == pytest.approx(scores)
    assert line.get_ydata() == pytest.approx(found.predict(line.get_xdata()))
    assert len(ax.collections) == 2
    assert isinstance(found.plot(), Figure)


def test_names_stay_text(simulate):
    levels, scores = simulate(30)
    name = r"<b>$\nosuch{$"
    fits = fit_curves(pd.DataFrame({"noise": name, "level": levels, "f1": scores}))
    figure = Fits(fits).plot()
    figure.savefig(io.BytesIO(), dpi=30)  # as mathematics, the name would not parse
    assert figure.axes[0].get_title("left") == name
    assert "&lt;b&gt;" in fits._repr_html_()


def test_one_panel_a_fit_even_with_no_points_or_no_fits():
    assert len(Fits(load_fits("published")[:3]).plot().axes) == 3
    assert not Fits().plot().axes
