"""The options of report mode, which `scopeguard run` and pytest share."""

import os
from collections.abc import Mapping
from typing import Any

from scopeguard._settings import Settings, is_report_file


def _json_file(option: str) -> str:
    if not is_report_file(option):
        from argparse import ArgumentTypeError

        raise ArgumentTypeError(f"expected a file to write, such as loops.json, not {option!r}")
    return os.path.abspath(option)


REPORT_OPTIONS: dict[str, dict[str, Any]] = {
    "report": {
        "action": "store_true",
        "help": "let a harmed loop go on as it does unwatched, and list it at the end",
    },
    "report-json": {
        "type": _json_file,
        "metavar": "FILE",
        "help": "report, and write the findings to this file too",
    },
    "report-fail": {"action": "store_true", "help": "report, and fail the run on any finding"},
}


def with_report_options(settings: Settings, given: Mapping[str, Any], prefix: str = "") -> Settings:
    """Each of the options turns report mode on."""
    names = (name.replace("-", "_") for name in REPORT_OPTIONS)
    chosen = {name: given[prefix + name] for name in names if given[prefix + name]}
    return settings._replace(**{**chosen, "report": True}) if chosen else settings
