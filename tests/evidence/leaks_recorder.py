"""A pytest plugin that records each test's outcome, and where each leaked object was made."""

import gc
import json
import os
import tracemalloc
import warnings

outcomes = {}
leaks = []


def _record(message):
    if issubclass(message.category, ResourceWarning) and message.source is not None:
        made = tracemalloc.get_object_traceback(message.source) or ()
        leaks.append([(os.path.abspath(frame.filename), frame.lineno) for frame in made][::-1])


def pytest_configure():
    warnings.simplefilter("always", ResourceWarning)
    # Only this hook is given the object that the warning is about.
    warnings._showwarnmsg_impl = _record


def pytest_runtest_logreport(report):
    if report.when == "call" or report.outcome != "passed":
        outcomes[report.nodeid] = report.outcome


def pytest_unconfigure():
    gc.collect()
    with open(os.environ["LEAKS_RECORD"], "w", encoding="utf-8") as file:
        json.dump({"outcomes": outcomes, "leaks": leaks}, file)
