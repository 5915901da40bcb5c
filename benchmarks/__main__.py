"""Prints a Markdown table for each topic: `python -m benchmarks [TOPIC ...]`."""

import argparse
import importlib
import platform
from pathlib import Path

TOPICS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    topics = parser.parse_args().topics or TOPICS
    if unknown := set(topics) - set(TOPICS):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")
    for topic in topics:
        print(f"\n{topic}, CPython {platform.python_version()}\n")
        print("| Case | Ours | Peer | Ratio | Target |\n|---|--:|--:|--:|---|")
        for ratio in importlib.import_module(f"benchmarks.bench_{topic}").measure():
            print(ratio.row(), flush=True)


if __name__ == "__main__":
    main()
