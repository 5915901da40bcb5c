"""The finder for a run of pytest."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType

from scopeguard._importer.finder import Finder


class PytestFinder(Finder):
    """Under `--import-mode=importlib`, pytest asks the finders to look for a package inside its
    own folder, and loads `__init__.py` with no hook when they fail. This answers that question.
    """

    def _ask_others(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        spec = super()._ask_others(name, path, target)
        if spec is None and path and sys._getframe(2).f_globals["__name__"] == "_pytest.pathlib":
            file = os.path.join(path[0], "__init__.py")
            if os.path.basename(path[0]) == name.rpartition(".")[2] and os.path.isfile(file):
                return spec_from_file_location(name, file)
        return spec
