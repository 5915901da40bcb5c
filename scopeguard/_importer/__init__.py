"""The import hook. Only a cache miss imports the compiler."""

import sys

from scopeguard._importer.finder import Finder, installed_finder
from scopeguard._settings import Request, is_module_name, load_settings


def enable(*packages: str, region: bool = False) -> None:
    """Rewrite the modules that are imported from now on and use scopeguard or are guarded.

    With names, only those packages and modules: a library calls `enable(__name__)`.
    `region=True` fuses their NumPy code too, as the `region` setting does.
    Each call adds to the ones before.
    """
    for package in packages:
        if not isinstance(package, str):
            raise TypeError(f"enable() takes names of packages, not {type(package).__name__}")
        if not is_module_name(package):
            raise ValueError(f"enable() takes names as `import` spells them, not {package!r}")
    if region and not packages:
        raise ValueError("enable(region=True) needs the names of the packages to fuse")
    if region and "__main__" in packages:
        raise ValueError(
            "enable() cannot rewrite the script that is running; "
            "start it with `scopeguard run --region __main__`"
        )
    requests = [Request("region", package) for package in packages if region]
    report = None
    if finder := installed_finder():
        finder.widen(packages or None, requests)
    else:
        finder = Finder(load_settings().with_requests(requests), packages or None)
        finder.install()
        if finder.settings.report and not _is_starting_a_child():
            from scopeguard._reporting.report import LoopReport

            report = LoopReport(finder.settings)
            report.start()
            report.close_at_exit()
    if report or finder.settings.region:
        from scopeguard._importer.children import follow_children

        follow_children(finder, report=report)


def _is_starting_a_child() -> bool:
    """A fork server imports the script too, and the report is not its to write."""
    process = sys.modules.get("multiprocessing.process")
    return bool(process and getattr(process.current_process(), "_inheriting", False))
