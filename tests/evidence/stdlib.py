"""Rewrites a copy of the standard library, and runs CPython's own tests on it.

Every loop is watched, and every `with` item is wrapped in `scoped`. Each file must compile, a
second rewrite must change nothing, and no test may fail that passes on the original.
"""

import argparse
import ast
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.backend.transform import transform
from scopeguard._compiler.pipeline import translate
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._compiler.syntax.statements import WITHS, is_docstring
from scopeguard._settings import Settings

HERE = Path(__file__).parent
LIBRARY = Path(sysconfig.get_path("stdlib"))
SAMPLE = ["argparse", "configparser", "csv", "difflib", "json", "pprint", "tempfile", "textwrap"]


def listed(name):
    lines = (line.partition("#")[0] for line in (HERE / name).read_text().splitlines())
    return [word for line in lines for word in line.split()]


def with_scopes(source):
    module = Module(source)
    plan = Plan(module, Settings())
    for statement in module.nodes(*WITHS):
        for value in (item.context_expr for item in statement.items):
            plan.replace_expression(
                value, plan.code("_scoped({value:argument})", value, value=value)
            )
    if plan.only_wraps:
        return source
    first = next(
        statement
        for statement in module.tree.body
        if not is_docstring(statement) and getattr(statement, "module", None) != "__future__"
    )
    marker = "from scopeguard import scoped as _scoped\n{first}"
    plan.replace(first, plan.code(marker, first, first=[first]))
    # A star import may rebind the marker, so it is imported again after the last one.
    if stars := module.scopes[module.tree].star_imports:
        again = "{star}\nfrom scopeguard import scoped as _scoped"
        plan.replace(stars[-1], plan.code(again, stars[-1], star=[stars[-1]]))
    return transform(plan).generated


def dump_without_runtime(tree):
    """The hook imports only the part of it that the module needs."""
    kept = (each for each in tree.body if "scopeguard" not in str(getattr(each, "module", "")))
    return tuple(map(ast.dump, kept))


def rewrite(path):
    """Rewrite one file in place, and count what happened."""
    warnings.simplefilter("ignore")
    try:
        source = Source.read(path)
        compile(ast.parse(source.encode()), path, "exec")
    except (SourceError, SyntaxError):
        return Counter({"files that Python refuses too": 1})
    try:
        first = translate(with_scopes(source), Settings(), watch=True, tidy=True)
    except Exception as error:
        return Counter({f"FAULT: the compiler fails on {path}: {error!r}": 1})
    counts = Counter(f"{each.kind}: {each.outcome}" for each in first.decisions)
    counts["files"] = 1
    try:
        compile(first.text, path, "exec")
        first.code()
    except (SyntaxError, ValueError) as error:
        counts[f"FAULT: {path} does not compile: {error}"] = 1
    if first.declined:
        counts[f"FAULT: {path} was declined: {first.declined}"] = 1
    if translate(first.generated, Settings(), watch=True, tidy=True).changed:
        counts[f"FAULT: a second rewrite changes {path}"] = 1
    if "scopeguard" not in source.text:
        trees = (translate(source, Settings(), watch=True, tree_only=how) for how in (False, True))
        if len({dump_without_runtime(each.tree()) for each in trees}) > 1:
            counts[f"FAULT: the hook's tree differs from the text's in {path}"] = 1
    path.write_bytes(first.generated.encode())
    return counts


def run_tests(library, name):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        runner = HERE / "stdlib_runner.py"
        command = [
            sys.executable,
            "-S",
            "-P",
            "-Xfrozen_modules=off",
            runner,
            library,
            name,
            report,
        ]
        child = subprocess.run(
            command,
            cwd=folder,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        if not report.exists():
            return {"ran": 0, "failed": {f"test_{name}": child.stderr.decode(errors="replace")}}
        return json.loads(report.read_text())


def compare(copy, name):
    result = run_tests(copy, name)
    anyway = run_tests(LIBRARY, name)["failed"] if result["failed"] else {}
    counts = Counter({"test modules": 1, "tests": result["ran"]})
    if not result.get("used_the_copy"):
        counts[f"FAULT: test_{name} did not run on the rewritten library"] = 1
    for test, error in result["failed"].items():
        if test in anyway:
            counts["tests that fail on the original too"] += 1
        elif any(fnmatchcase(test, pattern) for pattern in listed("stdlib_differences.txt")):
            counts["tests that differ as listed"] += 1
        else:
            counts[f"FAULT: {test}\n{error[-1500:]}"] = 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="rewrite and test only these")
    parser.add_argument("--sample", action="store_true", help="a quick choice of modules")
    arguments = parser.parse_args()
    chosen = SAMPLE if arguments.sample else arguments.modules
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "lib")
        skipped = shutil.ignore_patterns("site-packages", "__pycache__", "lib-dynload", "config-*")
        shutil.copytree(LIBRARY, copy, ignore=skipped)
        stems = {*chosen, *(f"test_{name}" for name in chosen)}
        files = [
            path
            for path in sorted(copy.rglob("*.py"))
            if not chosen or stems & set(path.relative_to(copy).with_suffix("").parts[:2])
        ]
        with ProcessPoolExecutor() as workers:
            counts = sum(workers.map(rewrite, files, chunksize=4), Counter())
        if importlib.util.find_spec("test.test_json"):
            with ThreadPoolExecutor(os.cpu_count()) as workers:
                names = chosen or listed("stdlib_modules.txt")
                counts += sum(workers.map(partial(compare, copy), names), Counter())
        else:
            print("This interpreter has no test package, so only the rewrite was checked.")
    for what, count in sorted(counts.items()):
        print(f"{count:>7,} {what}")
    return any(what.startswith("FAULT") for what in counts)


if __name__ == "__main__":
    sys.exit(main())
