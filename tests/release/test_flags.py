"""Every command line that release 1 took is still taken, with the same defaults."""

import click

from noiseperf import cli

PINS = "flags"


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
