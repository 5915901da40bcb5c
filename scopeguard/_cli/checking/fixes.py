"""`check --fix` and `--diff`. No file is written until all are checked, so order cannot matter."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scopeguard._cli.checking.findings import CheckedFile, Correction, FileFinding, check_file
from scopeguard._cli.console import complain
from scopeguard._cli.encoding import encoded_like
from scopeguard._cli.unified import print_patch
from scopeguard._cli.writing import overwrite
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import SourceError
from scopeguard._terminal import counted


class Applied(NamedTuple):
    results: list[CheckedFile]  # with what is left to report
    remark: str
    is_complete: bool  # False if a file had to be left alone


def check_and_correct(file: Path, session: Session) -> CheckedFile:
    checked = check_file(file, session)
    before = next((each.source for each in checked.findings if each.diagnostic.fix), None)
    try:
        if before is None or (after := session.fixed(before)).text == before.text:
            return checked
        left = [FileFinding(str(file), each, after) for each in session.check(after)]
    except SourceError as error:
        return checked._replace(why_not_corrected=str(error))
    return checked._replace(correction=Correction(before, after, left))


def preview(results: Sequence[CheckedFile]) -> str:
    """Prints the patch, and returns a summary of it."""
    for result in results:
        if result.correction:
            print_patch(result.correction.before, result.correction.after)
        elif result.why_not_corrected:
            complain(result.why_not_corrected)
    return f"would fix {_tally(results)}"


def apply(results: Sequence[CheckedFile]) -> Applied:
    afterwards, written = [], []
    for result in results:
        if result.correction and _write(result.correction):
            written.append(result)
            result = CheckedFile(result.correction.findings)
        elif result.why_not_corrected:
            complain(result.why_not_corrected)
        afterwards.append(result)
    is_complete = not any(each.correction or each.why_not_corrected for each in afterwards)
    return Applied(afterwards, f"fixed {_tally(written)}", is_complete)


def _write(correction: Correction) -> bool:
    before, after, _ = correction
    try:
        overwrite(before.path, before.encode(), encoded_like(before, after.text))
    except SourceError as error:
        complain(error)
        return False
    return True


def _tally(results: Sequence[CheckedFile]) -> str:
    fixed = [
        len(each.findings) - len(each.correction.findings) for each in results if each.correction
    ]
    return f"{counted(sum(fixed), 'finding')} in {counted(len(fixed), 'file')}"
