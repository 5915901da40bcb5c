"""Runs packages' own tests under `-X dev`, before and after `check --fix`.

The first run shows which of their `ResourceWarning`s we find without running anything. The second
must give every test the same outcome, with fewer warnings.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from scopeguard._compiler.session import Session
from scopeguard._settings import Settings
from tests.evidence.leaks_corpus import CACHE, DATA, Package, leaks_in, pip


def source_of(package):
    folder = CACHE / "sources" / f"{package.name}-{package.version}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            pip("download", "--no-deps", f"--no-binary={package.name}", "-d", scratch, package)
            shutil.unpack_archive(next(Path(scratch).iterdir()), Path(scratch, "unpacked"))
            shutil.copytree(next(Path(scratch, "unpacked").iterdir()), folder)
    return folder


def run_tests(folder, suite):
    """Each test's outcome, and the package's own frames of each warning, innermost first."""
    record = folder / "record.json"
    paths = os.pathsep.join(map(str, (folder, folder / "src", folder.parent / "plugin")))
    settings = {"PYTHONPATH": paths, "LEAKS_RECORD": str(record), "PYTHONHASHSEED": "0"}
    settings |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TMPDIR": str(folder.parent)}
    command = f"""-X dev -m pytest -q --assert=plain -c {os.devnull} --rootdir=.
        -p leaks_recorder -p no:warnings -p no:unraisableexception -p no:cacheprovider --tb=no
        --continue-on-collection-errors {suite["tests"]}"""
    subprocess.run(
        [sys.executable, *command.split()],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        check=False,
    )
    recorded = json.loads(record.read_text(encoding="utf-8"))
    own = (
        [(Path(file), line) for file, line in frames if Path(file).is_relative_to(folder)]
        for frames in recorded["leaks"]
    )
    return recorded["outcomes"], list(filter(None, own))


def measure(package, suite, scratch):
    folder, plugin = scratch / "package", scratch / "plugin"
    plugin.mkdir()
    shutil.copy(Path(__file__).with_name("leaks_recorder.py"), plugin)
    shutil.copytree(source_of(package), folder)
    found = list(leaks_in(folder, sorted(folder.rglob("*.py"))))
    reported = {
        (file, line)
        for file, each in found
        for line in range(each.location.line, each.location.end_line + 1)
    }
    outcomes, before = run_tests(folder, suite)
    places = {frames[0] for frames in before}
    seen = {frames[0] for frames in before if not reported.isdisjoint(frames)}
    if "--verbose" in sys.argv:
        print(*(f"missed: {file}:{line}" for file, line in sorted(places - seen)), sep="\n")

    shutil.rmtree(folder)
    shutil.copytree(source_of(package), folder)
    session = Session(Settings(), [str(folder)])
    fixed = {file: session.fixed(file) for file in {file for file, each in found if each.fix}}
    for file, source in fixed.items():
        file.write_bytes(source.encode())
    is_settled = all(session.fixed(file).text == source.text for file, source in fixed.items())
    outcomes_after, after = run_tests(folder, suite)
    changed = {name for name, _ in outcomes.items() ^ outcomes_after.items()}
    passed = list(outcomes.values()).count("passed")
    fixes = sum(bool(each.fix) for _, each in found)
    cells = (package, f"{passed} of {len(outcomes)}", f"{len(seen)} of {len(places)}", fixes)
    cells += (len(changed), len(before), len(after))
    print("|", " | ".join(map(str, cells)), "|", *sorted(changed), flush=True)
    return is_settled and passed and not changed and len(after) < len(before)


def main():
    suites = tomllib.loads((DATA / "suites.toml").read_text(encoding="utf-8"))
    wanted = [each for each in sys.argv[1:] if each != "--verbose"]
    print("| Package | Tests passed | Places found | Fixes | Changed | Warnings | After |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    is_sound = True
    for name, suite in suites.items():
        package = Package(*name.split("=="))
        if not wanted or package.name in wanted:
            with tempfile.TemporaryDirectory() as scratch:
                is_sound &= bool(measure(package, suite, Path(scratch).resolve()))
    return not is_sound


if __name__ == "__main__":
    sys.exit(main())
