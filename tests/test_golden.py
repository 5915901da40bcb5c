"""Source and the code generated from it. `pytest --update-golden` regenerates the outputs.

A case in `golden/*.txt` is `=== name`, optionally with `[watch]`, and then its source. The
`--- output` and `--- decisions` parts are generated.
"""

import re
from pathlib import Path

import pytest

from tests.modes import lower

FILES = sorted((Path(__file__).parent / "golden").glob("*.txt"))


def cases(path):
    return re.split(r"(?m)^(?==== )", path.read_text(encoding="utf-8"))[1:]


def regenerate(case):
    title, _, rest = case.partition("\n")
    source = re.split(r"(?m)^--- ", rest)[0].rstrip("\n") + "\n"
    watch = title.endswith("[watch]")
    translation = lower(source, watch=watch)
    translation.code()
    assert lower(translation.text, watch=watch).text == translation.text, "not idempotent"
    rows = [
        f"{d.location.line}: {d.kind}: {d.outcome}: {d.reason}\n" for d in translation.decisions
    ]
    rows += [f"{d.location.line}: {d.code}\n" for d in translation.diagnostics]
    output = translation.text if translation.changed else "(unchanged)\n"
    return f"{title}\n{source}--- output\n{output}--- decisions\n{''.join(rows)}\n"


@pytest.mark.parametrize(
    ("path", "number"),
    [
        pytest.param(path, number, id=f"{path.stem}: {case.splitlines()[0][4:]}")
        for path in FILES
        for number, case in enumerate(cases(path))
    ],
)
def test_generated_code(path, number, request):
    every = cases(path)
    regenerated = regenerate(every[number])
    if request.config.getoption("--update-golden"):
        assert not hasattr(request.config, "workerinput"), "workers would overwrite each other"
        every[number] = regenerated
        path.write_text("".join(every), encoding="utf-8")
    assert regenerated.rstrip() == every[number].rstrip()
