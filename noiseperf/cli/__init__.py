"""The commands. Each lives in a module of its own name, as `command`, and loads on use."""

import io
import sys
from importlib import import_module

import click

from noiseperf.cli.output import note, showing_notes
from noiseperf.errors import InputError, collecting_warnings

COMMANDS = (
    "study",
    "fit",
    "estimate-noise",
    "audit",
    "review",
    "repair",
    "evaluate",
    "merge",
    "forecast",
    "compare",
    "corrupt",
    "score",
    "train",
    "predict",
    "export",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"noiseperf.cli.{cmd_name.replace('-', '_')}").command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="noiseperf")
def noiseperf() -> None:
    """What label noise costs, how much of it you have, and which training method copes best."""


def run(command: click.Command, arguments: list[str] | None = None) -> int:
    """Run a command and give its exit status. Bad input is one line and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every console can show ε or users' text
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with showing_notes(), collecting_warnings(lambda message: note(f"warning: {message}")):
            status = command.main(arguments, standalone_mode=False)  # that of context.exit
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _fail(f"{error.format_message()} See --help.")
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except click.Abort:
        resumes = (sys.argv[1:] if arguments is None else arguments)[:1] in (["study"], ["compare"])
        note("Stopped." + " Finished trials are kept: the same command resumes." * resumes)
        return 130
    return status or 0


def _fail(message: str) -> int:
    note(f"error: {' '.join(message.splitlines())}")
    return 2


def main() -> None:
    sys.exit(run(noiseperf))


def estimate_noise_main() -> None:
    sys.exit(run(import_module("noiseperf.cli.estimate_noise").command))
