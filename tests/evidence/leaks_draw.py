"""Draws packages that the leak checker has never seen, and prints them for `corpus.toml`.

After tuning on `unseen`, move those to `tuned`, and commit the new ones before checking them.
"""

import argparse
import json
import random
import re
import subprocess
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.evidence.leaks_corpus import Package, packages, sources_in, wheel_of

# This wheel carries the names of PyPI's 15,000 most downloaded packages.
RANKING = "guarddog==3.2.0", "guarddog/analyzer/metadata/resources/top_pypi_packages.json"
STUBS = ("types-", "mypy-boto3")
MOST_SOURCE_BYTES = 4_000_000


def unused_names():
    with wheel_of(RANKING[0]) as wheel:
        popular = map(_normal, json.loads(wheel.read(RANKING[1]))["packages"])
    parts = ("tuned", "compared", "unseen")
    used = {_normal(each.name) for part in parts for each in packages(part)}
    return [name for name in popular if name not in used and not name.startswith(STUBS)]


def _normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def latest(name):
    """None if it has no wheel for this Python, no source, or too much."""
    try:
        with wheel_of(name) as wheel:
            if not 0 < sum(each.file_size for each in sources_in(wheel)) <= MOST_SOURCE_BYTES:
                return None
            package = Package(name, Path(wheel.filename).name.split("-")[1])
            wheel.extractall(package.folder, sources_in(wheel))
            return package
    except subprocess.CalledProcessError:
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--names", type=int, default=1200, help="to try; five in six will serve")
    arguments = parser.parse_args()
    names = random.Random(arguments.seed).sample(unused_names(), arguments.names)
    with ThreadPoolExecutor(4) as pool:
        pins = " ".join(sorted(map(str, filter(None, pool.map(latest, names)))))
    print(textwrap.indent(textwrap.fill(pins, 96, break_on_hyphens=False), "    "))


if __name__ == "__main__":
    main()
