"""Translates files alike for `rewrite`, `diff` and `explain`."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from scopeguard._cli.console import complain
from scopeguard._compiler.session import Session, Translation
from scopeguard._compiler.syntax import notebook
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._importer.origins import is_unknown
from scopeguard._settings import Settings, Treatment, is_within


class Translator:
    def __init__(self, settings: Settings, paths: Iterable[str]) -> None:
        """`paths` are those of the command line, where `--guard __main__` names the files."""
        self._settings = settings
        self._session = Session(settings)
        self._named = set(map(Path, paths))

    def finds_its_packages(self, files: Sequence[Path]) -> bool:
        """Complain of each name that seems misspelt. One typed beside a folder is a failure.

        The settings may name a library that is not installed where the command runs, and
        pre-commit gives a command only the files that changed.
        """
        if not (requests := [r for r in self._settings.requests() if r.package != "__main__"]):
            return True
        names = {name for file in files for name in self._settings.module_names_of(file)}
        unknown = [
            request
            for request in requests
            if not any(is_within(name, (request.package,)) for name in names)
            and is_unknown(request.package, self._settings)
        ]
        for request in unknown:
            complain(f"{request} matches nothing: there is no such module")
        is_typed = any(request.option for request in unknown)
        return not (is_typed and any(map(os.path.isdir, self._named)))

    def translate(self, source: Source) -> Translation:
        """What the codemod writes. Raises `SourceError` unless Python can compile the result."""
        if source.path.lower().endswith(notebook.SUFFIX):  # its JSON would pass for Python
            raise SourceError(source.path, "only `check` reads notebooks; see %load_ext scopeguard")
        watch, region = self._treatment(source.path)
        try:
            with warnings.catch_warnings(action="ignore"):  # Python gives them when the code runs
                translation = self._session.translate(source, watch=watch, region=region, tidy=True)
                if not translation.declined:
                    _check_compiles(translation)
        # CPython reports some failed allocations as a SystemError.
        except (MemoryError, RecursionError, SystemError) as error:
            cause = f"the compiler ran out of memory or stack ({type(error).__name__})"
        except ImportError as error:  # libcst is loaded on first use, which takes memory too
            cause = f"the compiler could not be loaded: {error}"
        else:
            return translation
        raise SourceError(source.path, cause, kind="exhausted")  # now that the trees are freed

    def _treatment(self, path: str) -> Treatment:
        names = self._settings.module_names_of(path)
        typed = [request.package for request in self._settings.options]
        if Path("-") in self._named:  # a pipe has no name, so whatever was typed is meant for it
            names += typed
        elif Path(path) in self._named and "__main__" in typed:
            names.append("__main__")
        return self._settings.treatment(*names)


def _check_compiles(translation: Translation) -> None:
    path = translation.source.path
    try:
        compile(translation.text, path, "exec", dont_inherit=True)
    except SyntaxError as ours:
        try:
            compile(translation.source.text, path, "exec", dont_inherit=True)
        except SyntaxError as theirs:
            raise SourceError.from_syntax_error(path, theirs) from theirs
        raise SourceError(path, f"Python would not accept the rewritten code: {ours.msg}") from ours
