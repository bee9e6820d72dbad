"""noiseperf fit"""

from pathlib import Path
from typing import Any

import click

from noiseperf.cli.options import force_option, json_option, seed_option
from noiseperf.cli.output import FILE, html_option, plot_option, show
from noiseperf.formulas.analysis import analyse
from noiseperf.io.results import Outputs, require_suffix


def _names(context: click.Context, option: click.Parameter, text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


@click.command("fit")
@click.argument("curves")
@click.option(
    "--form",
    callback=_names,
    help="Any of universal, symmetric, type1, type2, combined, line, noisy and auto, "
    "with commas between. "
    "[default: universal; noisy with --scored-on noisy; none with --search]",
)
@click.option("--search", callback=_names, help="Also search with gplearn, operon or pysr.")
@click.option("--effort", type=float, default=1.0, help="Scales the time that a search takes.")
@click.option("--noise", callback=_names, help="Only these curves, with commas between.")
@click.option(
    "--scored-on",
    type=click.Choice(["clean", "noisy"]),
    default="clean",
    help="Fit the f1 column (clean, the default) or noisy_f1.",
)
@click.option("--symmetry", is_flag=True, help="Test each curve for λ = 2κ.")
@click.option("--shared", callback=_names, help="Test whether these noises can share a formula.")
@click.option("--out", type=FILE, help="Save the formulas.")
@plot_option
@html_option
@seed_option
@force_option
@json_option
def command(curves: str, html: Path | None, as_json: bool, **options: Any) -> None:
    """Fit formulas to CURVES: a CSV or xlsx table of level and f1, or a study's folder."""
    require_suffix(html, "page", [".html"])
    report = Outputs("fit", [html], inputs=[curves], force=options["force"])
    result = analyse(curves, **options)
    if html:
        from noiseperf.studies.page import fit_page

        page = fit_page(result, curves)
        given = {name: value or None for name, value in options.items()}
        page.reproduce("noiseperf fit", curves, **given, html=html)
        with report.writing():
            page.write(html)
    show(result, as_json)
