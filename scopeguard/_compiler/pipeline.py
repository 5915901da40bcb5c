"""The one way from source to generated code, for the hook, the codemod and the viewer.

Every pass reads the user's own module and adds to one plan. The backend then carries the plan out
on one libcst tree, and prints it with a map back to the source.
"""

import ast
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType

from scopeguard._compiler import limits
from scopeguard._compiler.backend.hiding import disguise
from scopeguard._compiler.backend.plan import AS_WRITTEN, LayoutError, Plan
from scopeguard._compiler.backend.source_map import SourceMap
from scopeguard._compiler.backend.wraps import wrap_tree, wraps_to_edits
from scopeguard._compiler.checks.diagnose import diagnose
from scopeguard._compiler.library import Library
from scopeguard._compiler.passes.fusion import lower_fusion
from scopeguard._compiler.passes.guards import lower_guards
from scopeguard._compiler.passes.owners import lower_owners
from scopeguard._compiler.passes.regions import lower_regions
from scopeguard._compiler.passes.runtime_import import import_runtime, import_runtime_in_tree
from scopeguard._compiler.passes.scopes import lower_scopes
from scopeguard._compiler.passes.unused_imports import remove_unused_imports
from scopeguard._compiler.passes.views import lower_views
from scopeguard._compiler.passes.watching import lower_watching
from scopeguard._compiler.reports import Decision, Diagnostic
from scopeguard._compiler.semantic.module import Module, Project
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings

_warning_filters_lock = threading.RLock()


def _run_passes(plan: Plan) -> None:
    """Of two edits for the same code the earlier goes outside, so those that consume come last."""
    is_annotated = "scopeguard" in plan.module.imported_packages
    if is_annotated:
        lower_owners(plan)
        lower_views(plan)
        lower_guards(plan)
        lower_scopes(plan)
    if is_annotated or plan.region:
        lower_fusion(plan)
    if is_annotated:
        lower_regions(plan)
    if is_annotated or plan.watch:
        lower_watching(plan)


class Translation:
    """A module's generated code, with the reasons for it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.source_map = SourceMap.identity(source)
        self.decisions: list[Decision] = []
        self.diagnostics: list[Diagnostic] = []
        self.declined: str | None = None  # why the whole module was left as written
        self._unclaimed_tree: ast.Module | None = None
        self._depth = 0
        self._runtime = ""  # its name in the generated code

    @property
    def generated(self) -> Source:
        return self.source_map.generated

    @property
    def text(self) -> str:
        return self.generated.text

    @property
    def changed(self) -> bool:
        return self.text != self.source.text

    @property
    def errors(self) -> list[Diagnostic]:
        """The compile errors. The code is lowered in spite of them; front ends refuse it."""
        return [each for each in self.diagnostics if each.severity == "error" and each.stops_import]

    def tree(self, *, hides_cleanup: bool = True) -> ast.Module:
        """The generated code at the user's lines and columns. The caller may change it."""
        tree, self._unclaimed_tree = self._unclaimed_tree, None
        if tree is None:
            with _warnings_given_already():
                tree = self.generated.parse()
        if self.generated is not self.source:
            disguise(tree, self.source_map, self._runtime, hides_cleanup=hides_cleanup)
        return tree

    def code(
        self, optimize: int = -1, *, finish: Callable[[ast.Module], None] | None = None
    ) -> CodeType:
        """`finish` may change the tree before Python compiles it."""

        def compiled(*, hides_cleanup: bool) -> CodeType:
            program: str | ast.Module = self.text
            if finish or not self.declined:
                program = self.tree(hides_cleanup=hides_cleanup)
                if finish:
                    finish(program)
            return compile(program, self.source.path, "exec", dont_inherit=True, optimize=optimize)

        with limits.room_to_recurse(self._depth):
            try:
                return compiled(hides_cleanup=True)
            except ValueError:  # see hiding.py: exact coverage is worth less than the module
                return compiled(hides_cleanup=False)

    def _carry_out(self, plan: Plan) -> None:
        # Importing libcst takes longer than most modules take to rewrite.
        from scopeguard._compiler.backend.transform import transform

        try:
            with _warnings_given_already():
                source_map = transform(plan)
                self._unclaimed_tree = source_map.generated.parse()
        except LayoutError as error:
            self._decline(str(error))
        except SourceError as error:
            if error.kind != "unparsable":
                raise  # out of memory, which says nothing about the module
            self._decline(f"Python would not accept the rewritten module ({error.cause})")
        else:
            self.source_map, self._runtime = source_map, plan.names.runtime

    def _decline(self, reason: str) -> None:
        self.declined = reason
        self.decisions = [
            each._replace(lowered=False, outcome=AS_WRITTEN, reason=reason, advice="", cause=None)
            if each.lowered
            else each
            for each in self.decisions
        ]


def translate(
    source: Source,
    settings: Settings,
    *,
    watch: bool = False,
    region: bool = False,
    tidy: bool = False,
    tree_only: bool = False,
    library: Library | None = None,
) -> Translation:
    """Diagnose and lower one module. Raises `SourceError` where it does not parse.

    `watch` watches all of its loops, and `region` makes regions of its functions. `tidy` removes
    the imports of consumed markers. `tree_only` is for a caller that takes `tree()` or `code()`
    once, and never reads the text.
    """
    translation = Translation(source)
    too_large = limits.why_too_large(source)
    if too_large and (watch or region):
        translation.declined = too_large
        return translation
    module = Module(source, project=Project(library))
    translation._unclaimed_tree = module.tree
    is_annotated = "scopeguard" in module.imported_packages
    if not (is_annotated or watch or region):
        return translation
    translation.declined = too_large or limits.why_too_deep(module)
    if translation.declined:
        return translation
    translation._depth = module.index.depth
    with limits.room_to_recurse(module.index.depth):
        if is_annotated:
            translation.diagnostics = diagnose(module, settings)
        plan = Plan(module, settings, watch=watch, region=region)
        _run_passes(plan)
        translation.decisions = sorted(plan.decisions, key=lambda decision: decision.location)
        if plan.only_wraps and (tree_only or not plan.wraps):
            import_runtime_in_tree(plan)
            wrap_tree(plan)
            return translation
        import_runtime(plan, for_the_hook=tree_only)
        wraps_to_edits(plan)
        if tidy:
            remove_unused_imports(plan)
        translation._carry_out(plan)
    return translation


@contextmanager
def _warnings_given_already() -> Iterator[None]:
    """The first parse gave each of the parser's warnings, at the right line."""
    with _warning_filters_lock, warnings.catch_warnings(action="ignore"):
        yield
