"""`scopeguard run`: as `python script.py` or `python -m module`, with the hook on throughout."""

import argparse
import atexit
import builtins
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import CodeType, ModuleType, TracebackType
from typing import Any

from scopeguard._cli.console import CLEAN, COULD_NOT_RUN, FINDINGS, complain
from scopeguard._cli.options import add_package_options
from scopeguard._errors import ScopeError
from scopeguard._importer.children import hook_process_tree
from scopeguard._importer.finder import Finder
from scopeguard._importer.reach import reaches
from scopeguard._importer.script import ScriptLoader
from scopeguard._reporting.options import REPORT_OPTIONS, with_report_options
from scopeguard._reporting.report import LoopReport
from scopeguard._settings import Settings, SettingsError, load_settings
from scopeguard._terminal import say

_OUR_FILES = os.path.dirname(os.path.dirname(__file__)) + os.sep


class CannotStart(Exception):
    """There is no program to run. Its text is one line."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "scopeguard run [OPTIONS] (script.py | -m module) [ARGS ...]"
    add_package_options(parser)
    for name, details in REPORT_OPTIONS.items():
        parser.add_argument(f"--{name}", **details)
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module by name")
    parser.add_argument(
        "program",
        nargs=argparse.REMAINDER,
        metavar="ARGS",
        help="the script or module, and then its own arguments",
    )


def run(arguments: argparse.Namespace, settings: Settings) -> int:
    words = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not words:
        complain("name a script to run, or a module after -m")
        return COULD_NOT_RUN
    if settings.root is None and not arguments.is_module:  # started from outside the project
        try:
            settings = load_settings(words[0]).with_requests(settings.options)
        except SettingsError as error:
            complain(error)
            return COULD_NOT_RUN
    hooked = _HookedProgram(with_report_options(settings, vars(arguments)))
    sys.argv = list(words)
    # The caller's frames go on using the old module's globals, which they keep alive.
    main = sys.modules["__main__"] = _new_main()
    prepare = _prepare_module if arguments.is_module else _prepare_path
    try:
        exec(prepare(words[0], main, hooked), vars(main))
    except CannotStart as error:
        hooked.abandon()
        complain(error)
        return COULD_NOT_RUN
    except SystemExit as request:
        if request.code not in (None, 0) or not (status := hooked.status()):
            raise
        return status
    except BaseException as error:
        if hooked.report:
            hooked.report.excuse(error)
        _hide_our_frames()
        raise  # the interpreter knows the right exit status, even for Ctrl-C
    return hooked.status()


class _HookedProgram:
    """The hook for one program, and what is said once the program has ended."""

    def __init__(self, settings: Settings) -> None:
        self.finder = Finder(settings)
        self.report = LoopReport(settings) if settings.guard or settings.report else None
        self._process = os.getpid()
        self._status = CLEAN

    def start(self, script: str | None = None) -> None:
        hook_process_tree(self.finder, script, self.report)
        if self.report:
            self.report.start()
        atexit.register(self._close)  # before any of the program's, and so run after them

    def abandon(self) -> None:
        atexit.unregister(self._close)

    def status(self) -> int:
        """For a program that has succeeded so far.

        An exit handler cannot change the status. So where ours may have to, this does first what
        Python does at exit: it waits for the threads, and runs the handlers.
        """
        settings = self.finder.settings
        if os.getpid() == self._process and (
            settings.report_fail
            or settings.report_json
            or any(reach.is_failure for reach in reaches(self.finder).values())
        ):
            if threading := sys.modules.get("threading"):
                threading._shutdown()
            atexit._run_exitfuncs()
        return self._status

    def _close(self) -> None:
        if os.getpid() != self._process:  # a forked child has the handler too
            return
        lines = []
        if report := self.report:
            loops = sum(each.sites.get("loop", 0) for each in self.finder.rewritten.values())
            lines = report.close(loops)
            if report.problems or report.fails_the_run:
                self._status = COULD_NOT_RUN if report.problems else FINDINGS
            report.stop()
        for request, reach in reaches(self.finder).items():
            if complaint := reach.complaint(request):
                lines.append(f"scopeguard: {complaint}")
            if reach.is_failure:
                self._status = COULD_NOT_RUN
        say([*lines, *self.finder.unsaid])


def _new_main() -> ModuleType:
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    return main


def _prepare_path(given: str, main: ModuleType, hooked: _HookedProgram) -> CodeType:
    path = os.path.join(os.getcwd(), given)
    if spec := PathFinder.find_spec("__main__", [path]):  # a folder or an archive
        _put_first_on_path(path, always=True)
        hooked.start()
        answers = (finder.find_spec("__main__", None) for finder in sys.meta_path)
        return _adopt(next(filter(None, answers), spec), main)
    try:
        # First, so that the compiler's imports cannot land on a neighbour such as `token.py`.
        code = ScriptLoader("__main__", path, hooked.finder).get_code()
    except (OSError, SyntaxError) as error:
        raise _explained(error, given) from None
    _put_first_on_path(os.path.dirname(os.path.realpath(path)))
    hooked.start(path)
    vars(main).update(__file__=path, __loader__=SourceFileLoader("__main__", path))
    if sys.version_info < (3, 15):
        vars(main).update(__cached__=None)
    return code


def _prepare_module(name: str, main: ModuleType, hooked: _HookedProgram) -> CodeType:
    settings = hooked.finder.settings
    for_main = [request for request in settings.requests() if request.package == "__main__"]
    hooked.finder.settings = settings.with_requests(r._replace(package=name) for r in for_main)
    _put_first_on_path(os.getcwd())
    hooked.start()
    sys.argv[0] = "-m"  # as Python has it while the packages above the module are imported
    spec = _spec_of(name)
    if spec.submodule_search_locations is not None:
        spec = _spec_of(f"{name}.__main__")
    sys.argv[0] = spec.origin or name
    return _adopt(spec, main)


def _spec_of(name: str) -> ModuleSpec:
    try:
        spec = find_spec(name) if name and not name.startswith(".") else None
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # one of the packages above it failed
        spec = None
    if spec is None:
        hint = "; leave out the .py" if name.endswith(".py") else ""
        raise CannotStart(f"no module named {name}{hint}")
    return spec


def _adopt(spec: ModuleSpec, main: ModuleType) -> CodeType:
    """Make `main` the module that the spec describes, and return its code."""
    loader: Any = spec.loader
    try:
        code: CodeType | None = loader.get_code(spec.name)
    except (OSError, SyntaxError) as error:
        raise _explained(error, spec.origin or spec.name) from None
    if code is None:
        raise CannotStart(f"{spec.name} has no Python code to run")
    vars(main).update(
        __spec__=spec, __file__=spec.origin, __loader__=loader, __package__=spec.parent
    )
    if sys.version_info < (3, 15):
        vars(main).update(__cached__=spec.cached)
    return code


def _explained(error: OSError | SyntaxError, path: str) -> Exception:
    if isinstance(error, ScopeError):
        return error.with_traceback(None)
    if isinstance(error, OSError):
        return CannotStart(f"{path}: cannot read: {error.strerror}")
    place = f":{error.lineno}:{error.offset or 1}" if error.lineno else ""
    return CannotStart(f"{path}{place}: syntax error: {error.msg}")


def _put_first_on_path(folder: str, *, always: bool = False) -> None:
    """Takes the place of our own command's folder. Under `-P` there is none."""
    if not sys.flags.safe_path:
        sys.path[0] = folder
    elif always:
        sys.path.insert(0, folder)


def _hide_our_frames() -> None:
    """Have the exception now in flight printed from the program's first frame on."""
    print_error = sys.excepthook

    def print_trimmed(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        sys.excepthook = print_error
        while trace and trace.tb_frame.f_code is not run.__code__:
            trace = trace.tb_next
        while trace and trace.tb_frame.f_code.co_filename.startswith((_OUR_FILES, "<frozen ")):
            trace = trace.tb_next
        print_error(kind, error.with_traceback(trace), trace)

    sys.excepthook = print_trimmed
