"""Where `rewrite --output` puts each file."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from scopeguard._cli.files import project_files
from scopeguard._compiler.syntax.source import SourceError


def mirror(
    paths: Iterable[str], output: Path, on_error: Callable[[SourceError], object]
) -> dict[Path, Path]:
    """Each file to write, with the file that it comes from. Data files come along.

    A file or a package keeps its name in `output`. Any other folder gives its contents.
    """
    origins: dict[Path, Path] = {}
    real_output = Path(os.path.realpath(output))
    for path in map(Path, paths):
        whole = Path(os.path.abspath(path))
        is_folder = os.path.isdir(path)
        top = whole if is_folder and not (path / "__init__.py").exists() else whole.parent
        holds_output = is_folder and Path(os.path.realpath(path)) in real_output.parents
        for file in project_files(path, on_error) if is_folder else [path]:
            real_file = Path(os.path.realpath(file))
            if holds_output and real_file.is_relative_to(real_output):
                continue  # an earlier run's output
            target = output / Path(os.path.abspath(file)).relative_to(top)
            rival = origins.setdefault(target, file)
            if Path(os.path.realpath(target)) == real_file:
                on_error(SourceError(str(file), "--output would overwrite the file itself"))
            elif Path(os.path.realpath(rival)) != real_file:
                on_error(SourceError(str(file), f"{rival} would be written to {target} too"))
    return origins
