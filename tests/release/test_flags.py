"""Every command line that a release took is still taken, and every name of its manual is kept."""

import inspect
import json
from pathlib import Path

import click
import pytest

import noiseperf
import stgn
from noiseperf import cli

PINS = "flags"
MANUAL = json.loads((Path(__file__).parents[1] / "fixtures/release-2/manual.json").read_bytes())


def parameters(name):
    """The command's arguments in order, and its options by each of their spellings."""
    command = cli.noiseperf
    context = click.Context(command, **command.context_settings)
    if name != "noiseperf":
        command = command.get_command(context, name)
        context = click.Context(command, context, **command.context_settings)
    infos = [each.to_info_dict() for each in command.get_params(context)]
    arguments = [info for info in infos if info["param_type_name"] == "argument"]
    return arguments, {flag: info for info in infos if "is_flag" in info for flag in info["opts"]}


def setting(option):
    """The default as it would be typed, or else "required", "switch" or None."""
    if option["is_flag"] and not option["default"]:
        return "switch"
    if option["default"] in (None, (), []):
        return "required" if option["required"] else None
    return str(option["default"])


def test_a_command_keeps_its_arguments_flags_and_defaults(name, pinned):
    arguments, options = parameters(name)
    words = pinned["arguments"].split()
    assert len(arguments) >= len(words)
    needed = sum(not word.startswith("[") for word in words)
    assert not any(argument["required"] for argument in arguments[needed:])

    assert set(pinned["flags"]) - set(options) == set()
    for flag, option in options.items():
        before = pinned["flags"].get(flag)
        assert before == "required" or not option["required"], f"{flag} is now required"
        if flag in pinned["flags"] and before != "required":
            assert setting(option) == before, f"{flag} has another default"
    for flag, choices in pinned.get("choices", {}).items():
        assert set(choices.split()) <= set(options[flag]["type"].get("choices", choices.split()))


@pytest.mark.parametrize("name", MANUAL["flags"])
def test_a_command_keeps_the_flags_of_release_2(name):
    assert set(MANUAL["flags"][name].split()) - set(parameters(name)[1]) == set()


@pytest.mark.parametrize("package", [noiseperf, stgn], ids=lambda package: package.__name__)
def test_the_public_names_of_release_2_are_kept(package):
    assert set(MANUAL["names"][package.__name__].split()) - set(package.__all__) == set()


@pytest.mark.parametrize("name", MANUAL["arguments"])
def test_a_function_keeps_the_arguments_of_release_2(name):
    taken = inspect.signature(getattr(noiseperf, name)).parameters
    assert set(MANUAL["arguments"][name].split()) - set(taken) == set()
