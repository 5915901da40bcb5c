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
from typing import TextIO

import scopeguard
from scopeguard._cli.console import COULD_NOT_RUN, complain
from scopeguard._compiler.collector import collector_held_back
from scopeguard._settings import Settings, SettingsError, load_settings, with_package_options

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
    if argv and argv[0] == "run":  # its streams and its errors are the program's own
        return _dispatch(argv)
    _prepare_streams()
    try:
        try:
            with collector_held_back():
                return _dispatch(argv)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt as stop:
        return int(getattr(stop, "status", 130))
    except SettingsError as error:  # a library row, which the compiler checks
        problem = str(error)
    except MemoryError:
        problem = "out of memory"
    except OSError as error:
        problem = f"{error.filename or 'cannot write the output'}: {error.strerror}"
        _abandon(sys.stdout)
    try:
        complain(problem)
    except OSError:
        _abandon(sys.stderr)
    return COULD_NOT_RUN


def _prepare_streams() -> None:
    """Python has None for a closed stream, and `print` then drops its text or misdirects it."""
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")  # so that writing fails
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _abandon(stream: TextIO) -> None:
    """Keep Python from failing again when it flushes the stream at exit."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _dispatch(argv: Sequence[str]) -> int:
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
    run = import_module(f"scopeguard._cli.{arguments.command}").run
    return int(run(arguments, with_package_options(settings, vars(arguments))))


def _native_parts() -> str:
    runtime = os.path.join(os.path.dirname(scopeguard.__file__), "_runtime")

    def is_built(pattern: str) -> bool:
        return bool(glob(pattern + EXTENSION_SUFFIXES[0], root_dir=runtime))

    arena = "native arena" if is_built("regions/_arena") else "no arena: regions are inert"
    fusion = "" if is_built("fusion/_native") else ", no fusion"
    return f"{arena}, {'compiled' if is_built('containers/*') else 'uncompiled'} runtime{fusion}"
