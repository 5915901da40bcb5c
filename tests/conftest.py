import functools

import pytest

from tests.modes import LOWERED_MODES, MODES, run_program


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="regenerate tests/golden")


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture(params=LOWERED_MODES)
def lowered_mode(request):
    return request.param


@pytest.fixture
def program(mode, tmp_path):
    """Runs text in a child process, once for each mode, and returns the `CompletedProcess`."""
    return functools.partial(run_program, tmp_path, mode)
