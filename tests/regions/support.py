"""Ways to see what the arena did."""

import importlib
import json

import numpy as np

from scopeguard import region_stats
from tests.modes import dedent, load, python

_CORE = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
multiarray = importlib.import_module(f"{_CORE}.multiarray")
get_handler_name = multiarray.get_handler_name

N = 4096  # elements: enough for the arena to take the array
BYTES = N * 8
IMPORTS = "import numpy as np\nfrom scopeguard import region, region_stats\n"


def in_region():
    return get_handler_name() == "scopeguard_region"


class Counters:
    """The change in each of `region_stats()` since this was made."""

    def __init__(self):
        self.reset()

    def reset(self):
        self._start = region_stats()

    def __getattr__(self, name):
        return getattr(region_stats(), name) - getattr(self._start, name)

    @property
    def endings(self):
        return self.rewinds, self.retires


def sample(text, mode, **namespace):
    """Load text that may use `np`, `region`, `N` and `in_region`, from line 3 on."""
    namespace |= {"N": N, "in_region": in_region}
    return load(IMPORTS + dedent(text), mode, namespace=namespace)


def outcomes(module):
    return [each.outcome for each in module.__translation__.decisions if each.kind == "region"]


def inlined(text, mode, **namespace):
    """Like `sample`, and sure that the rewrite lowered every region."""
    module = sample(text, mode, **namespace)
    if mode != "plain":
        assert outcomes(module)
        assert "left as written" not in outcomes(module), module.__translation__.decisions
    return module


def holds(array, value):
    return bool(np.all(np.asarray(array) == value))


def in_new_process(text, folder, **environment):
    """Run text in a process whose arena is untouched, and return the JSON that it prints."""
    script = f"import json\n{IMPORTS}{dedent(text)}"
    result = python("-c", script, cwd=folder, env={"OPENBLAS_NUM_THREADS": "1"} | environment)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)
