"""Options that several commands take."""

import argparse

from scopeguard._settings import package_names


def add_guard_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--guard",
        action="extend",
        type=package_names,
        default=[],
        metavar="PKG",
        help="watch every loop in this package or module; may be repeated",
    )
