"""Translates files alike for `rewrite`, `diff` and `explain`."""

import warnings

from scopeguard._compiler.pipeline import Translation, translate
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings


def translate_source(source: Source, settings: Settings) -> Translation:
    """What the codemod writes. Raises `SourceError` unless Python can compile the result."""
    watch = settings.watches_file(source.path)
    with warnings.catch_warnings(action="ignore"):  # Python gives them when the code runs
        translation = translate(source, settings, watch=watch, tidy=True)
        if not translation.declined:
            _check_compiles(translation)
    return translation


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
