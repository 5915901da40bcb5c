"""`scopeguard check`: the findings of modules and notebooks, for people and for CI."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path

from scopeguard._cli.checking import fixes
from scopeguard._cli.checking.baseline import Baseline, BaselineError
from scopeguard._cli.checking.findings import CheckedFile, FileFinding, check_file, failure
from scopeguard._cli.checking.formats import PRINTERS, print_statistics
from scopeguard._cli.checking.workers import check_all
from scopeguard._cli.console import CLEAN, COULD_NOT_RUN, FINDINGS, complain
from scopeguard._cli.files import python_files
from scopeguard._compiler import catalogue
from scopeguard._compiler.checks.ignores import UNUSED_IGNORE
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax import notebook
from scopeguard._compiler.syntax.source import SourceError
from scopeguard._settings import Settings, code_prefixes
from scopeguard._terminal import counted, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", default=["."], metavar="PATH", help="files and folders (default: .)")
    add("--format", choices=PRINTERS, default="text", help="how to print (default: text)")
    add("--strict", action="store_true", help="exit with 1 on warnings too")
    add("--statistics", action="store_true", help="count the findings by code, and list none")
    add("--fix", action="store_true", help="make the safe fixes, and report what is left")
    add("--diff", action="store_true", help="write nothing; print the fixes as a patch")
    add_codes = partial(add, action="extend", type=code_prefixes, default=[], metavar="CODES")
    add_codes("--select", help="report only these codes or prefixes, such as SG101,SG5")
    add_codes("--ignore", help="do not report these codes or prefixes")
    add("--unused-ignores", action="store_true", help="report ignore comments that do nothing")
    add("--jobs", type=_jobs, metavar="N", help="processes to use (default: by cores and size)")
    add = partial(parser.add_mutually_exclusive_group().add_argument, type=Path, metavar="FILE")
    add("--baseline", help="report only the findings that this file does not list")
    add("--write-baseline", help="list today's findings in this file, and exit with 0")


def _jobs(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("expected a number of processes, from 1")
    return int(text)


def run(arguments: argparse.Namespace, settings: Settings) -> int:
    if problem := next(_usage_problems(arguments, settings), None):
        complain(problem)
        return COULD_NOT_RUN
    try:
        return _check(arguments, _with_options(settings, arguments))
    except BaselineError as error:
        complain(error)
    except BrokenExecutor:
        complain("a worker process died, perhaps for lack of memory; try --jobs 1")
    return COULD_NOT_RUN


def _usage_problems(arguments: argparse.Namespace, settings: Settings) -> Iterator[str]:
    if arguments.statistics and arguments.format not in ("text", "json"):
        yield f"--statistics prints text or json, not {arguments.format}"
    reports = arguments.statistics or arguments.baseline or arguments.write_baseline
    if arguments.diff and (reports or arguments.format != "text"):
        yield "--diff prints only a patch, so it goes with no --format, --statistics or baseline"
    named = {
        "--select": arguments.select,
        "--ignore": arguments.ignore,
        f"{settings.file}: select": settings.select,
        f"{settings.file}: warnings-as-errors": settings.warnings_as_errors,
    }
    for origin, prefixes in named.items():
        for prefix in set(prefixes) - {"SG"}:
            if not any(code.startswith(prefix) for code in catalogue.entries()):
                yield f"{origin}: no code begins with {prefix}"


def _with_options(settings: Settings, arguments: argparse.Namespace) -> Settings:
    """As in ruff, `--select` starts afresh, and `--ignore` adds to what the settings ignore."""
    if arguments.select:
        settings = settings._replace(select=tuple(arguments.select), ignore=())
    if arguments.unused_ignores:
        settings = settings._replace(select=(*settings.select, UNUSED_IGNORE))
    return settings._replace(ignore=(*settings.ignore, *arguments.ignore))


def _check(arguments: argparse.Namespace, settings: Settings) -> int:
    baseline = _open_baseline(arguments, settings)  # first, since the rest may take long
    unlisted: list[SourceError] = []
    files = python_files(arguments.paths, settings, unlisted.append, (".py", notebook.SUFFIX))
    folders = [path for path in arguments.paths if os.path.isdir(path)]
    task = fixes.check_and_correct if arguments.fix or arguments.diff else check_file
    results = check_all(files, task, partial(Session, settings, folders), arguments.jobs)
    files = [file for file, result in zip(files, results, strict=True) if result.is_python]
    if not (files or unlisted):
        return _nothing_to_check(arguments, settings)
    results.insert(0, CheckedFile([failure(error) for error in unlisted]))
    if arguments.diff:
        return _preview(results)
    remarks, is_complete = [], True
    if arguments.fix:
        results, remark, is_complete = fixes.apply(results)
        remarks.append(remark)
    findings = [finding for result in results for finding in result.findings]
    if baseline and arguments.write_baseline:
        known = [each for each in findings if not each.is_failure]
        baseline.write(known)
        findings = [each for each in findings if each.is_failure]
        remarks.append(f"wrote {counted(len(known), 'finding')} to {baseline.file}")
    elif baseline:
        findings, excused, gone = baseline.sift(findings, files, settings)
        remarks.append(f"{excused:,} in the baseline")
        if gone:
            remarks.append(f"{gone:,} gone since it was written")
    if arguments.statistics:
        print_statistics(findings, arguments.format)
    else:
        PRINTERS[arguments.format](findings)
    if arguments.format == "text":
        sys.stdout.flush()
        summary = _summary(findings, len(files), "new findings" if baseline else "findings")
        print(printable("; ".join([*summary, *remarks])), file=sys.stderr)
    return _status(findings, strict=arguments.strict) if is_complete else COULD_NOT_RUN


def _preview(results: Sequence[CheckedFile]) -> int:
    remark = fixes.preview(results)
    failures = [each for result in results for each in result.findings if each.is_failure]
    sys.stdout.flush()
    PRINTERS["text"](failures)
    print(remark, file=sys.stderr)
    if failures or any(result.why_not_corrected for result in results):
        return COULD_NOT_RUN
    return FINDINGS if any(result.correction for result in results) else CLEAN


def _open_baseline(arguments: argparse.Namespace, settings: Settings) -> Baseline | None:
    if not (file := arguments.baseline or arguments.write_baseline):
        return None
    baseline = Baseline(file, settings)
    if arguments.baseline:
        baseline.read()
    else:
        baseline.check_replaceable()
    return baseline


def _nothing_to_check(arguments: argparse.Namespace, settings: Settings) -> int:
    PRINTERS[arguments.format]([])
    named = ", ".join(arguments.paths)
    if all(map(settings.excludes, arguments.paths)):  # as when pre-commit names an excluded file
        complain(f"nothing to check: the `exclude` setting matches {named}")
        return CLEAN
    complain(f"nothing to check: found no Python file or Python notebook in {named}")
    return COULD_NOT_RUN


def _summary(findings: Sequence[FileFinding], files: int, noun: str) -> Iterator[str]:
    severities = Counter(each.diagnostic.severity for each in findings if not each.is_failure)
    counts = [counted(severities[each], each) for each in sorted(severities)]
    failed = sum(each.source is None for each in findings)
    yield f"{' and '.join(counts) or f'no {noun}'} in {counted(max(files - failed, 0), 'file')}"
    if failed:
        yield f"{failed:,} could not be checked"
    if cells := sum(each.is_failure for each in findings) - failed:
        yield f"{counted(cells, 'cell')} could not be checked"
    if fixable := sum(bool(each.diagnostic.fix) for each in findings):
        yield f"{fixable:,} can be fixed with --fix"


def _status(findings: Sequence[FileFinding], *, strict: bool) -> int:
    if any(each.is_failure for each in findings):
        return COULD_NOT_RUN
    failing = (each for each in findings if strict or each.diagnostic.severity == "error")
    return FINDINGS if any(failing) else CLEAN
