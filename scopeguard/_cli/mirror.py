"""Where `rewrite --output` puts each file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from scopeguard._cli.console import complain
from scopeguard._cli.files import OnError, is_special, walk


class Mirror:
    """The copy of some paths. Data files come along, and so do those that git ignores.

    A file or a package keeps its name in `output`. Any other folder gives its contents.
    """

    def __init__(self, paths: Iterable[str], output: Path, on_error: OnError) -> None:
        self.origins: dict[Path, Path] = {}  # of each file to write
        self.folders: list[Path] = []  # to make, since an empty one may be a namespace package
        self.clashes: list[str] = []  # why the copy must not be written
        self._output = output
        self._on_error = on_error
        for path in map(Path, paths):
            self._add(path)
        inputs = {_real(origin): origin for origin in self.origins.values()}
        self.clashes += [
            f"{inputs[_real(target)]}: --output would overwrite this input with {origin}"
            for target, origin in self.origins.items()
            if _real(target) in inputs
        ]

    def _add(self, path: Path) -> None:
        whole = Path(os.path.abspath(path))
        is_folder = os.path.isdir(path)
        top = whole if is_folder and not os.path.exists(path / "__init__.py") else whole.parent
        for entry in self._entries(path) if is_folder else [path]:
            target = self._output / Path(os.path.abspath(entry)).relative_to(top)
            if os.path.isdir(entry):
                self.folders.append(target)
            elif is_special(entry):
                complain(f"{entry}: not copied, because it is not a regular file")
            elif _real(rival := self.origins.setdefault(target, entry)) != _real(entry):
                self.clashes.append(f"{entry}: {rival} would be written to {target} too")

    def _entries(self, top: Path) -> Iterator[Path]:
        """A symlinked folder gives what it holds, as a symlinked file does."""
        output = _real(self._output)
        for parent, folders, files in walk(top, self._on_error, follow_links=True):
            way_here = [parent, *parent.parents[: len(parent.parts) - len(top.parts)]]
            for name in folders[:]:
                real = _real(parent / name)
                if real == output:
                    folders.remove(name)
                elif any(_real(each).is_relative_to(real) for each in way_here):
                    folders.remove(name)
                    complain(f"{parent / name}: not copied, because it links to a folder above it")
                elif real not in output.parents:
                    yield parent / name
            yield from (parent / name for name in files)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
