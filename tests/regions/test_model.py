import pytest

from tests.modes import python


@pytest.mark.slow
def test_random_histories_in_poison_mode_match_plain_numpy(pytestconfig):
    environment = {"SCOPEGUARD_REGIONS": "poison"}
    result = python("-m", "tests.regions.machine", 30, cwd=pytestconfig.rootpath, env=environment)
    assert result.returncode == 0, result.stderr
    rewinds, retires, resizes = map(int, result.stdout.split())
    assert min(rewinds, retires, resizes) > 10
