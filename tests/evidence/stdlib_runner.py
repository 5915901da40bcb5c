"""Runs one of CPython's test modules on a given copy of the library: LIBRARY NAME REPORT.

The runtime needs the library, and the rewritten library needs the runtime. So the runtime is
loaded from the original, and then what it imported is forgotten.
"""

import faulthandler
import resource
import sys


def switch_library(library):
    at_start = set(sys.modules)
    sys.path.append(__file__.rsplit("/", 3)[0])
    import os

    import scopeguard.rt
    from scopeguard import scoped  # noqa: F401

    original = os.path.dirname(os.__file__)
    for name, module in list(sys.modules.items()):
        is_python = (getattr(module, "__file__", None) or "").endswith(".py")
        if is_python and name not in at_start and not name.startswith(scopeguard.__name__):
            del sys.modules[name]
    sys.path[sys.path.index(original)] = library


def main(library, name, report):
    # A faulty rewrite may loop or allocate without end.
    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    faulthandler.dump_traceback_later(600, exit=True)
    switch_library(library)
    import json
    import unittest

    from test import support

    support.use_resources = []  # no network, and nothing else that is opt-in
    support.verbose = 0
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromName(f"test.test_{name}").run(result)
    failed = {
        getattr(test, "test_case", test).id(): error
        for test, error in (*result.errors, *result.failures)
    }
    used_the_copy = any("_sg" in getattr(each, "__dict__", ()) for each in [*sys.modules.values()])
    with open(report, "w") as file:
        json.dump({"ran": result.testsRun, "failed": failed, "used_the_copy": used_the_copy}, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
