"""CPython's own tests of list, dict and set, read from the interpreter, on our types."""

import inspect
import sys
import types
import unittest

import pytest

import scopeguard as sg

pytestmark = pytest.mark.slow

list_tests = pytest.importorskip("test.list_tests", reason="this CPython has no test package")
mapping_tests = pytest.importorskip("test.mapping_tests")
test_set = pytest.importorskip("test.test_set")


def failures(suite, **attributes):
    """The last line of the traceback of each test that fails, by the test's name."""
    case = type(suite.__name__, (suite,), attributes)
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    assert result.testsRun > 15
    failed = result.failures + result.errors
    return {test._testMethodName: text.splitlines()[-1] for test, text in failed}


def test_list_tests_pass_but_for_the_one_that_appends_under_an_iterator():
    failed = failures(list_tests.CommonTest, type2test=sg.LockedList)
    assert list(failed) == ["test_exhausted_iterator"]
    assert failed["test_exhausted_iterator"].startswith("scopeguard.LockError: cannot append")


def test_mapping_tests_pass():
    assert failures(mapping_tests.TestHashMappingProtocol, type2test=sg.LockedDict) == {}


def test_set_tests_pass():
    def test_copy(self):
        self.basetype = sg.LockedSet  # a copy keeps its type, where a subclass of set loses it
        test_set.TestSet.test_copy(self)

    assert failures(test_set.TestSet, thetype=sg.LockedSet, test_copy=test_copy) == {}


# What fails when all of test_set runs with the name `set` bound to LockedSet, and how.
MUTATES_UNDER_AN_ITERATOR = "LockError: cannot clear"
EXPECTS_THE_EXACT_TYPE = "AssertionError"  # in a repr, of a result, or for a short cut of CPython's
SET_DIFFERENCES = {
    "test_isdisjoint_with_mutation": MUTATES_UNDER_AN_ITERATOR,
    "test_iter_and_mutate": MUTATES_UNDER_AN_ITERATOR,
    "test_repr": EXPECTS_THE_EXACT_TYPE,
    "test_cyclical_repr": EXPECTS_THE_EXACT_TYPE,
    "test_copy": EXPECTS_THE_EXACT_TYPE,
    "test_union": EXPECTS_THE_EXACT_TYPE,
    "test_intersection": EXPECTS_THE_EXACT_TYPE,
    "test_difference": EXPECTS_THE_EXACT_TYPE,
    "test_symmetric_difference": EXPECTS_THE_EXACT_TYPE,
    "test_do_not_rehash_dict_keys": EXPECTS_THE_EXACT_TYPE,
}


def test_the_rest_of_test_set_passes_but_for_the_listed_differences(monkeypatch):
    module = types.ModuleType("test_locked_set")
    module.set = sg.LockedSet
    monkeypatch.setitem(sys.modules, module.__name__, module)
    # A subclass cannot ask for the `__dict__` that a LockedSet already has.
    exec(inspect.getsource(test_set).replace(", '__dict__')", ")"), vars(module))
    result = unittest.TestResult()
    for name, case in list(vars(module).items()):
        if name.startswith("Test") and "Frozen" not in name and issubclass(case, unittest.TestCase):
            unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    assert result.testsRun > 500
    for test, text in result.failures + result.errors:
        assert SET_DIFFERENCES.get(test._testMethodName, "a pass") in text, text
