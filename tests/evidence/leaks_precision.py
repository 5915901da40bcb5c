"""How many of 100 random findings are real, for us and for ruff's SIM115 and pylint's R1732.

The sample is the 100 findings whose places hash lowest, so a change to the checker changes few of
them. A sampled finding with no label in `leaks_data/` is printed, and fails the run.
"""

import argparse
import csv
import hashlib
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.evidence.leaks_corpus import CACHE, DATA, leaks_in, packages

SAMPLE_SIZE = 100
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


def ours(chosen):
    for package in chosen:
        for file, each in leaks_in(package.unpacked(), package.files()):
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


TOOLS = {"scopeguard": ours, "ruff": ruff, "pylint": pylint}
# The part of the corpus from which each tool's labelled sample was drawn.
PARTS = {"scopeguard": "unseen", "ruff": "compared", "pylint": "compared"}


def findings(tool, part):
    chosen = packages(part or PARTS[tool])
    by_folder = {package.unpacked().name: package for package in chosen}
    for file, line, code in TOOLS[tool](chosen):
        folder, *rest = Path(file).relative_to(CACHE / "corpus").parts
        yield Finding(str(by_folder[folder]), "/".join(rest), line, code)


def sampled(found):
    by_place = {each.place: each for each in found}
    return [by_place[place] for place in sorted(by_place, key=_hashed)[:SAMPLE_SIZE]]


def _hashed(text):
    return hashlib.sha256(text.encode()).digest()


def labels():
    with (DATA / "labels.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t")
        return {row["place"]: row["label"] for row in rows}


def report(tool, found):
    """Prints a row of the table, and says whether every sampled finding has a label."""
    sample, known = sampled(found), labels()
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
    rows = [report(each, list(findings(each, arguments.part))) for each in arguments.tools]
    return not all(rows)


if __name__ == "__main__":
    sys.exit(main())
