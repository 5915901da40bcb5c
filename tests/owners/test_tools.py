"""Lowered owners and views, as mypy, ruff and coverage see them."""

import json
from pathlib import Path

import pytest

import scopeguard
from tests.modes import dedent, lower, python, write_files

TYPED = """
    import os
    from dataclasses import dataclass
    from tempfile import TemporaryDirectory
    from typing import TextIO, assert_type

    import numpy as np

    from scopeguard import drop, move, own, scoped, soa

    @dataclass
    class Body:
        x: float
        count: int

    class Log:
        def __init__(self, path: str) -> None:
            f: TextIO = own(open(path))
            self.f = f

    def load(paths: list[str]) -> tuple[TextIO, int]:
        folder = own(TemporaryDirectory())
        assert_type(folder, str)
        for path in paths:
            fd = own(os.open(path, os.O_RDONLY), os.close)
            assert_type(move(fd), int)
        f = own(open(folder))
        drop(folder)
        f.flush()
        return f, 1

    def step(table: soa.Table[Body]) -> float:
        with scoped(table.write()) as rows:
            rows.x += rows.count
            rows[0] = Body(1, 2)
            left, _ = rows[1:].split_at(2)
            for i in range(len(rows)):
                rows[i].x += left[i].count
                rows[i].count = 0.5  # type: ignore[assignment]
                assert_type(rows[i].count, int)
                if i:
                    return rows[i].x
        return total(soa.allocate(Body, 1).write())

    def total(rows: soa.ReadView[Body]) -> float:
        with soa.span(np.zeros(3)).write() as numbers:
            numbers[0] = 1
        return sum(rows[i].x for i in range(len(rows)))
"""

BRANCHY = """
    from dataclasses import dataclass
    from scopeguard import soa

    @dataclass
    class Cell:
        x: int

    def main(rows: soa.WriteView, early):
        if early:
            return [rows[i].x for i in range(2)]
        for i in range(2):
            if rows[i].x:
                break
            rows[i].x += 1
        while rows[0].x < 0:
            rows[0].x = 1

    main(soa.allocate(Cell, 2).write(), False)
"""


@pytest.mark.slow
def test_source_and_output_pass_mypy_and_ruff(tmp_path):
    translation = lower(TYPED)
    assert all(decision.lowered or decision.is_settled for decision in translation.decisions)
    write_files(tmp_path, {"source.py": TYPED, "output.py": translation.text})
    root = Path(scopeguard.__file__).parent.parent
    options = ("--strict", "--follow-imports=silent", f"--cache-dir={root / '.mypy_cache/samples'}")
    typed = python("-m", "mypy", *options, ".", cwd=tmp_path, env={"MYPYPATH": str(root)})
    assert typed.returncode == 0, typed.stdout
    linted = python("-m", "ruff", "check", "--select=F", "output.py", cwd=tmp_path)
    assert linted.returncode == 0, linted.stdout


def measure(folder, text, hook):
    write_files(folder, {"app.py": text, "main.py": f"{hook}\nimport app"})
    ran = python("-m", "coverage", "run", "--branch", "--include=app.py", "main.py", cwd=folder)
    assert ran.returncode == 0, ran.stderr
    report = python("-m", "coverage", "json", "-qo", "-", cwd=folder)
    covered = json.loads(report.stdout)["files"]["app.py"]
    return covered["missing_lines"], covered["missing_branches"]


@pytest.mark.slow
def test_direct_access_has_the_coverage_of_plain_code(tmp_path):
    assert lower(BRANCHY).changed
    plain = measure(tmp_path, BRANCHY, "")
    assert plain[0] == [10, 13, 16]
    assert measure(tmp_path, BRANCHY, "import scopeguard.install") == plain


def test_owners_that_ran_on_every_path_are_fully_covered(tmp_path):
    text = dedent("""
        from io import StringIO
        from scopeguard import drop, own

        def main(flags):
            if not flags:
                return None
            kept = own(StringIO())
            for flag in flags:
                f = own(StringIO())
                if flag:
                    drop(f)
            if flags[0]:
                return kept

        main([]), main([True]), main([False])
    """)
    assert measure(tmp_path, text, "import scopeguard.install") == ([], [])
