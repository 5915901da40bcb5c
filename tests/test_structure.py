"""Rules about the package's own source. import-linter holds those about its imports."""

import ast
from collections import defaultdict
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "scopeguard"


def test_each_class_name_has_one_meaning():
    homes = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        # A class under `if TYPE_CHECKING:` only describes one that is defined elsewhere.
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(path.relative_to(PACKAGE).as_posix())
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
