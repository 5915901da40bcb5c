"""A pytest plugin that records each test's outcome, and where each leaked object was made.

`tracemalloc` would say where too, but it makes a suite many times slower.
"""

import builtins
import gc
import io
import json
import os
import subprocess
import sys
import traceback
import warnings

outcomes = {}
leaks = []
_made_at = {}  # by `id`
_open, _start_process = io.open, subprocess.Popen.__init__


def _note(value):
    frames = traceback.walk_stack(sys._getframe(1))
    _made_at[id(value)] = [(frame.f_code.co_filename, line) for frame, line in frames]


class _Open:  # a function would bind as a method, where a class keeps `open` as an attribute
    def __call__(self, *arguments, **options):
        file = _open(*arguments, **options)
        _note(file)
        return file


def _start_and_note(process, *arguments, **options):
    _note(process)
    _start_process(process, *arguments, **options)


def _audit(event, arguments):
    if event == "socket.__new__":
        _note(arguments[0])


def _record(message):
    if issubclass(message.category, ResourceWarning) and message.source is not None:
        frames = _made_at.pop(id(message.source), ())
        leaks.append([(os.path.abspath(file), line) for file, line in frames if file[0] != "<"])


def pytest_configure():
    builtins.open = io.open = _Open()
    subprocess.Popen.__init__ = _start_and_note
    sys.addaudithook(_audit)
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
