"""How many random findings are real, for us and for ruff's SIM115 and pylint's R1732.

A sample is the findings whose places hash lowest, so a change to the checker changes few of them.
A sampled finding with no label in `leaks_data/` is printed, and fails the run.
"""

import argparse
import csv
import hashlib
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scopeguard._compiler.checks.leaks.doubts import DOUBTFUL
from tests.evidence.leaks_corpus import CACHE, DATA, leaks_in, packages

# Pylint is slow, so it gets a random choice of the files with one of its calls outside a `with`.
PYLINT_FILES = 120
_PYLINT_CALLS = re.compile(
    rb"(?m)^(?![ \t]*(?:(?:async )?(?:with|def)|return|class) ).*"
    rb"(?:\b(?:url)?open|URLopener|Temporary(?:File|Directory)|(?:Zip|Tar)File|\bPool|Popen|\.acquire)\("
)


class Finding(NamedTuple):
    package: str
    file: str
    line: int
    code: str

    @property
    def place(self):
        return f"{self.package} {self.file}:{self.line}"


def ours(chosen, *, doubtful=False):
    for package in chosen:
        for file, each in leaks_in(package.unpacked(), package.files(), doubtful=doubtful):
            if (each.code == DOUBTFUL) == doubtful:
                yield file, each.location.line, each.code


def ruff(chosen):
    options = "check --isolated --no-cache --ignore-noqa --select SIM115 --output-format json"
    for package in chosen:
        for each in _json_from("ruff", options, package.files()):
            if each["code"] == "SIM115":
                yield each["filename"], each["location"]["row"], "SIM115"


def pylint(chosen):
    files = (file for package in chosen for file in package.files())
    likely = [file for file in files if _PYLINT_CALLS.search(file.read_bytes())]
    likely.sort(key=lambda file: _hashed(file.relative_to(CACHE).as_posix()))
    options = "--disable=all --enable=R1732 --persistent=n --output-format=json"
    for each in _json_from("pylint", options, likely[:PYLINT_FILES]):
        if each["message-id"] == "R1732":
            yield Path(each["path"]).absolute(), each["line"], "R1732"


def _json_from(tool, options, files):
    command = [sys.executable, "-m", tool, *options.split(), *files]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


class Tool(NamedTuple):
    run: Callable
    part: str  # of the corpus, from which its labelled samples were drawn
    sample_sizes: tuple[int, ...]


TOOLS = {
    "scopeguard": Tool(ours, "unseen", (100, 300)),
    DOUBTFUL: Tool(partial(ours, doubtful=True), "unseen", (60,)),
    "ruff": Tool(ruff, "compared", (100,)),
    "pylint": Tool(pylint, "compared", (100,)),
}


def findings(tool, part):
    chosen = packages(part or TOOLS[tool].part)
    by_folder = {package.unpacked().name: package for package in chosen}
    for file, line, code in TOOLS[tool].run(chosen):
        folder, *rest = Path(file).relative_to(CACHE / "corpus").parts
        yield Finding(str(by_folder[folder]), "/".join(rest), line, code)


def sampled(found, size):
    by_place = {each.place: each for each in found}
    return [by_place[place] for place in sorted(by_place, key=_hashed)[:size]]


def _hashed(text):
    return hashlib.sha256(text.encode()).digest()


def labels():
    with (DATA / "labels.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t")
        return {row["place"]: row["label"] for row in rows}


def report(tool, found, size):
    """Prints a row of the table, and says whether every sampled finding has a label."""
    sample, known = sampled(found, size), labels()
    real = Counter(each.code for each in sample if known.get(each.place) == "real")
    codes = sorted(Counter(each.code for each in sample).items())
    by_code = ", ".join(f"{code} {real[code]} of {count}" for code, count in codes)
    print(f"| {tool} | {len(found)} | {real.total()} of {len(sample)} | {by_code} |")
    unread = [each for each in sample if each.place not in known]
    for each in unread:
        print("no label:", each.place, each.code, file=sys.stderr)
    return not unread


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", help="of corpus.toml, in place of each tool's own")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    arguments = parser.parse_args()
    print("| Tool | Findings | Real, in the sample | By code |\n|---|--:|--:|---|")
    rows = []
    for tool in arguments.tools:
        found = list(findings(tool, arguments.part))
        rows += [report(tool, found, size) for size in TOOLS[tool].sample_sizes]
    return not all(rows)


if __name__ == "__main__":
    sys.exit(main())
