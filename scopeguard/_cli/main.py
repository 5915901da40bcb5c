"""Parses the command line and hands over to one subcommand.

Each is a module with `add_arguments(parser)` and `run(arguments, settings)`, which returns the
exit status. Only the one named is imported.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, PathFinder

import scopeguard
from scopeguard._cli.console import COULD_NOT_RUN, complain
from scopeguard._settings import SettingsError, load_settings

COMMANDS = {
    "run": "run a script or a module with the import hook on",
    "check": "find resources that escape or are used after they close",
    "rewrite": "write the generated code into source files",
    "diff": "show source beside generated code",
    "explain": "list what each scope, region and loop becomes, or describe a diagnostic",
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
        settings = load_settings()
    except SettingsError as error:
        complain(error)
        return COULD_NOT_RUN
    run = import_module(f"scopeguard._cli.{arguments.command}").run
    if arguments.command == "run":
        return int(run(arguments, settings))  # its errors are the program's own
    try:
        status = int(run(arguments, settings))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # nothing left to flush
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return 130
    return status


def _native_parts() -> str:
    def is_built(package: str, name: str) -> bool:
        spec = PathFinder.find_spec(name, [os.path.join(*scopeguard.__path__, "_runtime", package)])
        return spec is not None and isinstance(spec.loader, ExtensionFileLoader)

    arena = "native arena" if is_built("regions", "_arena") else "no arena: regions are inert"
    return arena
