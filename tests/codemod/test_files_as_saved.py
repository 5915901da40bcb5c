"""The codemod changes only its sites, however a file was saved."""

import os
import stat

import pytest

from scopeguard._cli.main import main
from tests.modes import dedent, python

SOURCE = dedent('''
    import io

    from scopeguard import LockedList, region, scoped


    @region
    def größe(items: LockedList[str]):
        """Counts."""
        total  =  0   # odd spacing stays
        for item in items:
            with scoped(io.StringIO("""é
    """ + item)) as text:  # a comment
                total += len(text.read())
        return total


    print(größe(LockedList(["ab", "c"])))
''')


def tabbed(text):
    return "".join(
        "\t" * ((len(line) - len(line.lstrip(" "))) // 4) + line.lstrip(" ")
        for line in text.splitlines(keepends=True)
    )


WAYS_TO_SAVE = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "shebang": lambda text: f"#!/usr/bin/env python3\n{text}".encode(),
    "tabs": lambda text: tabbed(text).encode(),
    "two spaces": lambda text: tabbed(text).replace("\t", "  ").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "form feed": lambda text: text.replace("\n\n\nprint", "\n\f\n\nprint").encode(),
    "line separator": lambda text: text.replace("odd spacing", "odd\u2028spacing").encode(),
}


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "app.py"
    path.write_text(SOURCE, encoding="utf-8")
    return path


@pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
def test_the_output_is_saved_as_the_input_was(save, app):
    assert main(["rewrite", "app.py"]) == 0
    clean = app.read_text(encoding="utf-8")
    assert "scoped" not in clean.split("def ")[0] and "total  =  0   # odd spacing stays" in clean
    app.write_bytes(save(SOURCE))
    assert main(["rewrite", "app.py"]) == 0
    assert app.read_bytes() == save(clean)
    assert main(["rewrite", "--check", "app.py"]) == 0
    assert python(app, cwd=app.parent).stdout == "7\n"


def test_permissions_and_symlinks_are_kept(app):
    app.chmod(0o751)
    os.symlink("app.py", "link.py")
    assert main(["rewrite", "link.py"]) == 0
    assert os.readlink("link.py") == "app.py"
    assert stat.S_IMODE(app.stat().st_mode) == 0o751
    assert "_sg." in app.read_text(encoding="utf-8")


@pytest.mark.parametrize("encoding", ["cp932", "iso2022_jp"])
def test_text_keeps_its_bytes_where_a_character_has_two_spellings(app, encoding):
    one, other = {
        "cp932": (b"\x87\x90", b"\x81\xe0"),
        "iso2022_jp": (b"\x1b$@0!\x1b(B", b"\x1b$B0!\x1b(B"),
    }[encoding]
    assert one.decode(encoding) == other.decode(encoding)
    text = f"""\
# coding: {encoding}
from scopeguard import scoped
outside = "A B A"
def f():
    with scoped(open("A")) as file:
        return file.read() + "B A"
""".encode()
    app.write_bytes(text.replace(b"B", b"\0").replace(b"A", one).replace(b"\0", other))
    assert main(["rewrite", "app.py"]) == 0
    saved = app.read_bytes()
    assert b"_sg" in saved and b'outside = "%s %s %s"' % (one, other, one) in saved
    if encoding == "cp932":
        assert b'open("%s")' % one in saved and b'"%s %s"' % (other, one) in saved


def test_a_read_only_file_is_left_alone(app, capsys):
    app.chmod(0o444)
    assert main(["rewrite", "app.py"]) == 2
    assert "app.py: read-only, so left alone" in capsys.readouterr().err
    assert app.read_text(encoding="utf-8") == SOURCE


@pytest.fixture
def group(app):
    others = [12345] if os.getuid() == 0 else set(os.getgroups()) - {app.stat().st_gid}
    if not others:
        pytest.skip("needs a second group")
    os.chown(app, -1, min(others))
    return min(others)


def test_the_group_is_kept_where_the_owner_cannot_be(app, group, monkeypatch):
    def chown(path, user, group, chown=os.chown):
        if user != -1:
            raise PermissionError
        chown(path, user, group)

    monkeypatch.setattr(os, "chown", chown)
    assert main(["rewrite", "app.py"]) == 0
    assert app.stat().st_gid == group and "_sg." in app.read_text(encoding="utf-8")


def test_a_file_that_would_lose_its_group_is_left_alone(app, group, monkeypatch, capsys):
    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    assert main(["rewrite", "app.py"]) == 2
    assert "would lose its group" in capsys.readouterr().err
    assert app.read_text(encoding="utf-8") == SOURCE and os.listdir() == ["app.py"]


def test_a_failed_write_leaves_the_file_whole(app, monkeypatch, capsys):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    assert main(["rewrite", "app.py"]) == 2
    assert "app.py: cannot write: No space left" in capsys.readouterr().err
    assert app.read_text(encoding="utf-8") == SOURCE
    assert os.listdir() == ["app.py"]


@pytest.mark.parametrize(
    "data",
    [b"x = '\xff'\n", b"# coding: nope\n", b"x = 1\0\n", SOURCE.encode("utf-16"), b"return\n"],
)
def test_what_python_refuses_gets_one_line(data, app, capsys):
    app.write_bytes(data)
    assert main(["rewrite", "app.py"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("scopeguard: app.py")
    assert app.read_bytes() == data
