"""CPython's own tests of list, dict and set, read from the interpreter, on our types."""

import unittest

import pytest

import scopeguard as sg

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
