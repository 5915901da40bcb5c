"""A program that keeps its scopes' rules runs in every mode, without a word from the checker."""

import pytest

from tests.modes import lower, run_program

PROGRAM = """\
import contextlib, io, os, types
from scopeguard import scoped


def stream():
    return type("Reply", (), {"close": lambda self: None, "json": lambda self: 1})()


def after_the_stream():
    with scoped(stream()) as reply:
        pass
    return reply.json()


@contextlib.contextmanager
def lifespan(app):
    with scoped(open(os.devnull)) as source:
        app.source = source
        yield


def fallback(validate):
    source = io.StringIO("fallback")
    try:
        validate("key")
        with scoped(open(os.devnull)) as source:
            source.read()
    except KeyError:
        return source.read()


app = types.SimpleNamespace()
with lifespan(app):
    print(after_the_stream(), repr(app.source.read()), fallback({}.pop))
"""


@pytest.mark.parametrize("mode", ["plain", "hooked", "rewritten"])
def test_a_guess_stops_nothing(mode, tmp_path):
    result = run_program(tmp_path, mode, PROGRAM)
    assert (result.stdout, result.stderr) == ("1 '' fallback\n", "")


def test_the_program_is_rewritten_and_not_just_passed_over():
    translation = lower(PROGRAM)
    assert translation.changed and not translation.diagnostics
