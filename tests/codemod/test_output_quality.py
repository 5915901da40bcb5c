"""The examples pass mypy and the linter, so their rewritten copies must."""

import shutil
from pathlib import Path

import pytest

from tests.modes import lower, python, scopeguard

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_output_passes_strict_mypy_and_has_no_unused_imports(tmp_path):
    sources = (ROOT / "examples").glob("*.py")
    for source in sources:
        for prefix in ("written", "rewritten"):
            shutil.copy(source, tmp_path / f"{prefix}_{source.name}")
    outputs = sorted(tmp_path.glob("rewritten_*"))
    modules = ",".join(path.stem for path in outputs)
    rewritten = scopeguard(
        "rewrite", *outputs, "--guard", modules, "--region", modules, cwd=tmp_path
    )
    assert rewritten.returncode == 0
    assert all("_sg." in path.read_text() for path in outputs)

    typed = python(
        "-m",
        "mypy",
        "--strict",
        "--follow-imports=silent",
        ".",
        cwd=tmp_path,
        env={"MYPYPATH": str(ROOT)},
    )
    assert typed.returncode == 0, typed.stdout
    linted = python("-m", "ruff", "check", "--isolated", "--select=F", ".", cwd=tmp_path)
    assert linted.returncode == 0, linted.stdout + linted.stderr


def test_the_examples_grow_by_at_most_three_tenths():
    texts = [path.read_text() for path in (ROOT / "examples").rglob("*.py")]
    before = sum(text.count("\n") for text in texts)
    after = sum(lower(text).text.count("\n") for text in texts)
    assert before < after <= 1.3 * before
