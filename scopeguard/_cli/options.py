"""Options that several commands take."""

import argparse

from scopeguard._settings import Settings, package_names

PACKAGE_OPTIONS = {
    "guard": "watch every loop in this package or module; may be repeated",
    "region": "fuse the NumPy code of this package or module; may be repeated",
}


def add_package_options(parser: argparse.ArgumentParser) -> None:
    """`--guard` and `--region`. A command finds their names in its settings."""
    for name, summary in PACKAGE_OPTIONS.items():
        parser.add_argument(
            f"--{name}",
            action="extend",
            type=package_names,
            default=[],
            metavar="PKG",
            help=summary,
        )


add_guard_option = add_package_options


def with_package_options(settings: Settings, arguments: argparse.Namespace) -> Settings:
    given = vars(arguments)
    return settings.with_guard(given.get("guard", ())).with_region(given.get("region", ()))
