"""Does the solver reach the optimum that lmfit finds from 50 random starts, and how fast?

python benchmarks/fit_optimum.py [--curves FILE] [--forms universal,type1,type2]
"""

import argparse
import time
import warnings

import lmfit
import numpy as np

from noiseperf.curves.formulas.fitting import fit, fit_curves
from noiseperf.curves.formulas.forms import FORMS

# Written out again, so that the reference shares nothing with the product but the bounds.
MODELS = {
    "universal": lambda x, a, b, g, r, k: -a * x + b - g * np.tanh(r * x - k),
    "type1": lambda x, a, b, g, r, k: a * x + b + g * np.tanh(r * x + k),
    "type2": lambda x, g, r, k, h, s, m, b: g * np.tanh(r * x + k) + h * np.tanh(s * x + m) + b,
    "combined": lambda x, *constants: MODELS["type2"](x, *constants[:7]) + constants[7] * x,
}


def reference(form, levels, scores, starts=50):
    rng, best = np.random.default_rng(0), np.inf
    for _ in range(starts):
        parameters = lmfit.Parameters()
        for index, (low, high) in enumerate(FORMS[form].bounds.values()):
            # In the middle of the bounds: from farther out, most starts have a tanh that is flat.
            parameters.add(f"p{index}", 0.3 * rng.uniform(low, high), min=low, max=high)
        result = lmfit.minimize(
            lambda p: MODELS[form](levels, *p.valuesdict().values()) - scores,
            parameters,
            max_nfev=1000,
            calc_covar=False,
        )
        best = min(best, np.mean(result.residual**2))
    return best


def milliseconds(form, levels, scores):
    times = []
    for _ in range(5):
        start = time.process_time()
        fit(levels, scores, form)
        times.append(1000 * (time.process_time() - start))
    return np.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", default="conll2003")
    parser.add_argument("--forms", default=",".join(MODELS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for form in arguments.forms.split(","):
        ratios, times = [], []
        for found in fit_curves(arguments.curves, form):
            levels, scores = found.points.levels, found.points.scores
            ours = np.mean((MODELS[form](levels, *found.constants) - scores) ** 2)
            ratios.append(ours / reference(form, levels, scores))
            times.append(milliseconds(form, levels, scores))
            print(f"{form} {found.noise}: {ratios[-1]:.4f} of lmfit's error, {times[-1]:.0f} ms")
        print(f"{form}: worst {max(ratios):.4f} (target 1.01), slowest {max(times):.0f} ms (50)")


if __name__ == "__main__":
    main()
