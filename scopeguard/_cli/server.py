"""`scopeguard server`: a language server over standard input and output."""

import argparse
import os
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec

from scopeguard._cli.console import CLEAN, COULD_NOT_RUN, complain
from scopeguard._compiler.collector import collector_held_back
from scopeguard._settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the default; some editors pass it")


def run(arguments: argparse.Namespace, settings: Settings) -> int:
    if not find_spec("pygls"):
        complain("the server needs pygls: pip install 'pyscopeguard[lsp]'")
        return COULD_NOT_RUN
    from scopeguard._cli.lsp.handlers import server

    # pygls closes its stream at the end, so it gets a copy. A stray print must not reach that.
    with (
        open(os.dup(sys.stdout.fileno()), "wb") as replies,
        redirect_stdout(sys.stderr),
        collector_held_back(),
    ):
        server.start_io(stdout=replies)
    return CLEAN
