"""Parses the command line and hands over to one subcommand.

Each is a module with `add_arguments(parser)` and `run(arguments, settings)`, which returns the
exit status. Only the one named is imported.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from glob import glob
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES

import scopeguard
from scopeguard._cli.console import COULD_NOT_RUN, complain
from scopeguard._cli.options import with_package_options
from scopeguard._settings import Settings, SettingsError, load_settings

COMMANDS = {
    "run": "run a script or a module with the import hook on",
    "check": "find resources that escape or are used after they close",
    "rewrite": "write the generated code into source files",
    "diff": "show source beside generated code",
    "explain": "list what each scope, region and loop becomes, or describe a diagnostic",
    "server": "run a language server for editors, over standard input and output",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="scopeguard",
        description="Exact scopes, NumPy regions and lock-counted containers for Python.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and build")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:
            import_module(f"scopeguard._cli.{name}").add_arguments(subparser)
    arguments = parser.parse_args(argv)
    if arguments.version:
        print(f"scopeguard {scopeguard.__version__} ({_native_parts()})")
        return 0
    if not arguments.command:
        parser.error("name a command")
    try:
        # The server loads those of each folder that the editor opens.
        settings = Settings() if arguments.command == "server" else load_settings()
    except SettingsError as error:
        complain(error)
        return COULD_NOT_RUN
    settings = with_package_options(settings, arguments)
    run = import_module(f"scopeguard._cli.{arguments.command}").run
    if arguments.command == "run":
        return int(run(arguments, settings))  # its errors are the program's own
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = int(run(arguments, settings))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # nothing left to flush
        return COULD_NOT_RUN
    except SettingsError as error:  # a library row, which the compiler checks
        complain(error)
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return 130
    return status


def _native_parts() -> str:
    runtime = os.path.join(os.path.dirname(scopeguard.__file__), "_runtime")

    def is_built(pattern: str) -> bool:
        return bool(glob(pattern + EXTENSION_SUFFIXES[0], root_dir=runtime))

    arena = "native arena" if is_built("regions/_arena") else "no arena: regions are inert"
    return f"{arena}, {'compiled' if is_built('containers/*') else 'uncompiled'} runtime"
