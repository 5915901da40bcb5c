"""Runs other projects' own tests unwatched and in report mode, and compares the two runs.

It fails if a test's outcome differs, or if the findings are not those that `watching_suites.toml`
lists. Arguments choose among the packages. Each is fetched once, into `build/watch-suites`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve()
CACHE = HERE.parents[2] / "build" / "watch-suites"


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def fetched(name, suite):
    """A folder with the release installed in `site`, and in `source` if its tests need that."""
    release, folder = f"{name}=={suite['version']}", CACHE / f"{name}-{suite['version']}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch, "draft")
            needs = suite.get("needs", "").split()
            pip("install", "--no-deps", "--no-compile", "--target", draft / "site", release, *needs)
            if suite.get("source"):
                pip("download", "--no-deps", f"--no-binary={name}", "-d", scratch, release)
                shutil.unpack_archive(next(Path(scratch).glob("*.tar.gz")), Path(scratch, "all"))
                next(Path(scratch, "all").iterdir()).rename(draft / "source")
            draft.rename(folder)
    return folder


def outcomes(folder, suite, *options):
    """Each test's outcome, in a fresh copy, since some suites leave files behind."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, results = Path(scratch, "copy").resolve(), Path(scratch, "results.xml")
        shutil.copytree(folder, copy)
        settings = {
            "PYTHONPATH": os.pathsep.join(map(str, (copy / "site", HERE.parents[2]))),
            "PYTHONHASHSEED": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        command = f"-m pytest -p scopeguard.pytest_plugin -c {os.devnull} --rootdir=. --tb=no"
        tests = suite["tests"].split()
        run = subprocess.run(
            [sys.executable, *command.split(), f"--junitxml={results}", *options, *tests],
            cwd=copy / ("source" if suite.get("source") else "site"),
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if run.returncode not in (0, 1):  # that includes a guard which watched nothing
            sys.exit(run.stdout + run.stderr)
        text = results.read_text(encoding="utf-8").replace(str(copy), "")  # some IDs hold paths
        cases = ElementTree.fromstring(text).iter("testcase")
        found = {(c.get("classname"), c.get("name")): [mark.tag for mark in c] for c in cases}
    return found, run.stdout


def place(line):
    """The path inside the release."""
    parts = Path(line["path"]).parts
    return "/".join(parts[parts.index("copy") + 2 :]) + f":{line['line']}"


def compare(name, suite):
    folder = fetched(name, suite)
    plain, _ = outcomes(folder, suite)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "findings.json")
        options = (
            f"--scopeguard-guard={suite.get('guard', name)}",
            f"--scopeguard-report-json={file}",
        )
        watched, output = outcomes(folder, suite, *options)
        loops = {place(each["loop"]) for each in json.loads(file.read_text(encoding="ascii"))}
    different = sorted(test for test in plain | watched if plain.get(test) != watched.get(test))
    passed = list(plain.values()).count([])
    cells = (f"{name} {suite['version']}", len(plain), passed, len(different), len(loops))
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    for test in different:
        print("differs:", *test, plain.get(test), "->", watched.get(test))
    is_expected = loops == set(suite.get("findings", "").split())
    if not is_expected:
        print("these are not the listed findings:", *sorted(loops))
        print(output[output.find("\nscopeguard") :], flush=True)
    return passed and is_expected and not different


def main(names):
    suites = tomllib.loads(HERE.with_suffix(".toml").read_text(encoding="utf-8"))
    if unknown := set(names) - set(suites):
        sys.exit(f"no such suite: {', '.join(sorted(unknown))}. There are {', '.join(suites)}")
    print(
        "| Package | Tests | Pass | Outcomes that differ | Loops reported |\n|---|--:|--:|--:|--:|"
    )
    verdicts = [compare(name, suites[name]) for name in names or suites]
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
