"""Options that several commands take."""

import argparse

from scopeguard._settings import PACKAGE_OPTIONS


def add_package_options(parser: argparse.ArgumentParser) -> None:
    """`--guard` and `--region`. A command finds their names in its settings."""
    for name, details in PACKAGE_OPTIONS.items():
        parser.add_argument(f"--{name}", **details)
