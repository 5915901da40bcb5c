"""CPython's own tests of `with`, read from the interpreter, with every item wrapped in `scoped`."""

import importlib.util
import re
import unittest
from pathlib import Path

import pytest

from scopeguard._compiler.syntax.source import Source
from tests.evidence.stdlib import with_scopes
from tests.modes import load

pytestmark = pytest.mark.slow

if not (importlib.util.find_spec("test") and importlib.util.find_spec("test.test_with")):
    pytest.skip("this CPython ships without its tests", allow_module_level=True)

# The TypeError for a value with no terminal has our wording.
OTHER_MESSAGE = {
    "testEnterAttributeError1",
    "testEnterAttributeError2",
    "testExitAttributeError",
    "test_typo_enter",
    "test_typo_exit",
}
# They expect a failing `__exit__` to replace the exception that is on its way out.
FIRST_FAILURE_STAYS = {
    "testErrorsInBool",
    "test_async_exit_exception_chaining",
    "test_async_exit_exception_explicit_none_context",
    "test_exit_exception_chaining",
    "test_exit_exception_chaining_reference",
    "test_exit_exception_explicit_none_context",
    "test_exit_exception_traceback",
    "test_exit_exception_with_correct_context",
    "test_exit_exception_with_existing_context",
}
# It expects the carets under the item, and they now cover `scoped(...)` too.
OTHER_SOURCE = {"testExceptionLocation"}


def failures(name, mode, edit=str):
    """The traceback of each test that fails, by the test's name."""
    path = importlib.util.find_spec(f"test.{name}").origin
    text = with_scopes(Source.read(Path(path))).text
    markers = "from scopeguard import affine, scoped as _scoped"
    text = re.sub(r"(?m)^from contextlib import \*.*", rf"\g<0>\n{markers}", text)
    module = load(edit(text), mode, namespace={"__file__": path}, allow_errors=True)
    if mode != "plain":
        decisions = module.__translation__.decisions
        assert len(decisions) > 40
        assert all(each.lowered or each.is_settled or "`exec`" in each.reason for each in decisions)
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromModule(module).run(result)
    assert result.testsRun >= 45
    failed = result.failures + result.errors
    named = {getattr(test, "test_case", test)._testMethodName: text for test, text in failed}
    return {test: text for test, text in named.items() if test not in OTHER_SOURCE}


@pytest.mark.parametrize("name", ["test_with", "test_contextlib", "test_contextlib_async"])
def test_only_the_listed_tests_differ(name, mode):
    for test, text in failures(name, mode).items():
        assert test in OTHER_MESSAGE | FIRST_FAILURE_STAYS, text
        assert ("has no terminal" if test in OTHER_MESSAGE else "Suppressed while") in text


def test_affine_does_the_work_of_contextmanager(mode):
    def edit(text):
        text = text.replace("locals = {}", "locals = {'affine': affine}")
        return text.replace("@contextmanager", "@affine")

    for test, text in failures("test_contextlib", mode, edit).items():
        # Our manager object has neither contextlib's private `gen` nor the function's docstring.
        is_internal = "no attribute 'gen'" in text or "docstring" in test
        assert is_internal or test in OTHER_MESSAGE | FIRST_FAILURE_STAYS, text
