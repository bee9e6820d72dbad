"""Every call that release 1 took is still taken, and means the same."""

import dataclasses
import inspect
import pkgutil
from inspect import Parameter

import pytest

import noiseperf as nf
import stgn

PINS = "signatures"
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def default_of(parameter):
    return "" if parameter.default is Parameter.empty else repr(parameter.default)


def check_call(function, pinned):
    """`pinned` reads "a b=1 * c=None ** d=None": after ** come the options that ** may hide.

    A default of <factory> is worked out at the call, so only its presence is held.
    """
    parameters = inspect.signature(function).parameters
    kinds = {each.kind for each in parameters.values()}
    positions = [each.name for each in parameters.values() if each.kind in POSITIONAL]
    section, known = "", {"self"}
    for position, word in enumerate(pinned.split()):
        name, _, default = word.partition("=")
        known.add(name)
        if name in ("*", "**"):
            section = name
        elif name in ("*args", "**kwargs"):
            assert VARIADIC[name == "**kwargs"] in kinds, f"{name} is gone"
            section = "*"
        elif name not in parameters:
            assert section == "**" and Parameter.VAR_KEYWORD in kinds, f"{name} is gone"
        else:
            assert parameters[name].kind is not Parameter.POSITIONAL_ONLY, f"{name} lost its name"
            if not section:
                own = [each for each in positions if each != "self"]
                assert own[position : position + 1] == [name], f"{name} has moved"
            if default not in ("", "<factory>"):
                assert default_of(parameters[name]) == default, f"{name} has another default"
            assert default_of(parameters[name]) or not default, f"{name} is now required"
    for name, each in parameters.items():
        assert name in known or each.kind in VARIADIC or default_of(each), f"{name} is required"


def check_members(owner, pinned):
    fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
    present = {*dir(owner), *(field.name for field in fields)}
    assert set(pinned.get("attributes", "").split()) - present == set()
    for method, call in pinned.get("methods", {}).items():
        check_call(getattr(owner, method), call)


def test_a_public_name_is_kept(name, pinned):
    found = pkgutil.resolve_name(name)
    module, _, short = name.partition(":")
    if module != "stgn.trainer":
        assert short in {"noiseperf": nf, "stgn": stgn}[module].__all__
    if "call" in pinned:
        check_call(found, pinned["call"])
    for base in pinned.get("bases", "").split():
        assert issubclass(found, pkgutil.resolve_name(base))
    check_members(found, pinned)


def make_results(options):
    """One of each kind. `options(function)` are passed too, to show that they are taken."""

    def call(function, *arguments, **given):
        return getattr(nf, function)(*arguments, **options(function) | given)

    quick = {"epochs": 1, "jobs": 1, "noise": "uni", "levels": [0.2]}
    own = {"probabilities": "texts/probabilities.csv"}
    corpus, fits = nf.load_corpus("sample"), nf.fit_curves("study")
    estimates = nf.estimate_noise(61.0, curves="study", noise="uni")
    comparison = call("compare", "sample-topics", methods="gce", seeds=1, **quick)
    score = call("score", "tagging/true.conll", "tagging/noisy.conll")
    return {
        "load_corpus": corpus,
        "load_corpus.train": corpus.train,
        "load_corpus.train of texts": nf.load_corpus("sample-topics").train,
        "study": call("study", "sample-topics", **quick),
        "forecast": call("forecast", "sample-topics", **quick),
        "compare": comparison,
        "compare.methods[]": comparison.methods[0],
        "fit_curves": fits,
        "fit_curves[]": fits["uni"],
        "symmetry_test": nf.symmetry_test(fits["uni"]),
        "shared_formula_test": nf.shared_formula_test(fits),
        "estimate_noise": estimates,
        "estimate_noise.estimates[]": estimates.estimates[0],
        "diagnose": call("diagnose", "texts/noisy.csv", **own),
        "audit": call("audit", "texts/noisy.csv", out="new.csv", **own),
        "corrupt": call("corrupt", "tagging/true.conll", noise="uni", level=0.2, out="new.conll"),
        "score": score,
        "score.classes[]": score.classes["PER"],
        "STGN": stgn.STGN(10, 0.2),
        "Numbered": stgn.Numbered([{"label": 0}]),
    }


@pytest.mark.usefixtures("release")
def test_results_keep_their_attributes_and_shared_options_are_taken(pins):
    def shared_options(function):
        words = pins(PINS)[f"noiseperf:{function}"]["call"].partition("**")[2].split()
        pairs = (word.split("=") for word in words)
        return {name: {"None": None, "False": False}[default] for name, default in pairs}

    results = make_results(shared_options)
    for name, pinned in pins("results").items():
        check_members(results[name], pinned)
