"""Writing the page. `test_page.py` looks at it in a browser."""

from pathlib import Path

import pytest

from tests.viewer.samples import READER


def test_the_page_is_one_file_and_the_same_each_time(project, cli):
    project(READER)
    assert cli("diff", "app.py", "--html", "out/a.html") == (0, "", "wrote out/a.html\n")
    first = Path("out/a.html").read_bytes()
    cli("diff", "app.py", "--html", "out/a.html")
    assert [path.read_bytes() for path in Path("out").iterdir()] == [first]


@pytest.mark.parametrize("target", ["other.py", "script"])
def test_the_page_never_overwrites_source(project, cli, target):
    project(READER, target)
    project(READER, "script")
    status, _, err = cli("diff", "--html", target, "script")
    assert status == 2
    assert "this is a source file" in err
    assert Path(target).read_text() == READER


@pytest.mark.parametrize("path", ["missing.py", "."])
def test_no_page_is_written_for_no_file(cli, path):
    status, _, err = cli("diff", path, "--html", "page.html")
    assert (status, err.count("\n")) == (2, 1)
    assert not Path("page.html").exists()


def test_a_page_that_cannot_be_written_gets_one_line(project, cli):
    project(READER)
    Path("taken").mkdir()
    status, _, err = cli("diff", "app.py", "--html", "taken")
    assert (status, err) == (2, "scopeguard: taken: cannot write: Is a directory\n")
