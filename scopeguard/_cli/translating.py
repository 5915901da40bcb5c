"""Translates files alike for `rewrite`, `diff` and `explain`."""

import argparse
import os
import warnings
from pathlib import Path

from scopeguard._cli.files import module_name
from scopeguard._compiler.pipeline import Translation, translate
from scopeguard._compiler.source import Source, SourceError
from scopeguard._settings import Settings


def add_guard_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--guard",
        action="append",
        default=[],
        metavar="PKG",
        help="watch every loop in this package or module; may be repeated",
    )


def translate_source(source: Source, settings: Settings, guard: list[str]) -> Translation:
    """What the codemod writes. Raises `SourceError` unless Python can compile the result."""
    settings = settings._replace(guard=(*settings.guard, *guard))
    watch = any(map(settings.watches, _possible_names(Path(source.path), settings)))
    with warnings.catch_warnings(action="ignore"):  # Python gives them when the code runs
        translation = translate(source, settings, watch=watch, tidy=True)
        if not translation.declined:
            _check_compiles(translation)
    return translation


def _possible_names(path: Path, settings: Settings) -> list[str]:
    """A namespace package leaves no mark, so the path from the project's folder counts too."""
    names = [module_name(path)]
    path, root = Path(os.path.abspath(path)), Path(settings.root or os.getcwd())
    for top in (root, root / "src"):
        if path.is_relative_to(top):
            names.append(".".join(path.relative_to(top).with_suffix("").parts))
    return names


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
    except (RecursionError, MemoryError) as error:
        raise SourceError(path, "nested too deeply for Python's compiler") from error
