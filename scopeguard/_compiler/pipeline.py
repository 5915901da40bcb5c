"""The one way from source to generated code, for the hook, the codemod and the viewer.

Each lowering runs on the parsed output of the one before, so it needs to be right only on
valid Python. The source maps are composed as they go.
"""

import ast
import threading
import warnings
from collections.abc import Callable
from functools import partial
from types import CodeType

from scopeguard._compiler import limits
from scopeguard._compiler.backend.hiding import (
    find_wrappers,
    hide,
    put_raises_last,
    restore_decorator,
)
from scopeguard._compiler.backend.names import Names
from scopeguard._compiler.backend.plan import AS_WRITTEN, Plan
from scopeguard._compiler.backend.relocate import relocate
from scopeguard._compiler.backend.render import Unrenderable, render
from scopeguard._compiler.backend.source_map import SourceMap
from scopeguard._compiler.backend.wraps import wrap_text, wrap_tree
from scopeguard._compiler.checks.diagnose import diagnose
from scopeguard._compiler.passes.guards import lower_guards
from scopeguard._compiler.passes.owners import lower_owners
from scopeguard._compiler.passes.regions import lower_regions
from scopeguard._compiler.passes.runtime_import import import_runtime, import_runtime_in_tree
from scopeguard._compiler.passes.scopes import lower_scopes
from scopeguard._compiler.passes.unfold import unfold
from scopeguard._compiler.passes.unused_imports import remove_unused_imports
from scopeguard._compiler.passes.views import lower_views
from scopeguard._compiler.passes.watching import lower_watching
from scopeguard._compiler.reports import Decision, Diagnostic
from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.syntax.source import Source, SourceError
from scopeguard._settings import Settings

Lowering = Callable[[Plan], None]
_MARKER_LOWERINGS = (lower_views, lower_owners, lower_scopes, lower_regions, lower_guards)
_warning_filters_lock = threading.RLock()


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
        tree = self._unclaimed_tree or _parse_again(self.source_map).tree
        self._unclaimed_tree = None
        if self.generated is not self.source:
            annotated = "scopeguard" in self.source.text
            hideable = find_wrappers(tree, self.source_map) if annotated else []
            relocate(tree, self.source_map)
            for function, wrappers in hideable:
                restore_decorator(function, wrappers)
                if hides_cleanup:
                    hide(function, wrappers, self._runtime)
            if annotated:
                put_raises_last(tree)
        return tree

    def code(
        self, optimize: int = -1, *, finish: Callable[[ast.Module], None] | None = None
    ) -> CodeType:
        """`finish` may change the tree before Python compiles it."""
        try:
            return self._compile(optimize, finish, hides_cleanup=True)
        except ValueError as error:
            # See hiding.py. Exact coverage is worth less than the module.
            if "Invalid CFG" not in str(error):
                raise
        return self._compile(optimize, finish, hides_cleanup=False)

    def _compile(
        self, optimize: int, finish: Callable[[ast.Module], None] | None, *, hides_cleanup: bool
    ) -> CodeType:
        program: str | ast.Module = self.text
        if finish or not self.declined:
            program = self.tree(hides_cleanup=hides_cleanup)
            if finish:
                finish(program)
        with limits.room_to_recurse(self._depth):
            return compile(program, self.source.path, "exec", dont_inherit=True, optimize=optimize)


def translate(
    source: Source,
    settings: Settings,
    *,
    watch: bool = False,
    tidy: bool = False,
    tree_only: bool = False,
) -> Translation:
    """Diagnose and lower one module. Raises `SourceError` where it does not parse.

    `watch` watches all of its loops. `tidy` removes the imports of consumed markers.
    `tree_only` is for a caller that takes `tree()` or `code()` once, and never reads the text.
    """
    translation = Translation(source)
    annotated = "scopeguard" in source.text
    if not (annotated or watch):
        translation._unclaimed_tree = source.parse()
        return translation
    translation.declined = limits.why_too_large(source)
    if translation.declined:
        return translation
    original = module = Module(source)
    translation.declined = limits.why_too_deep(original)
    if translation.declined:
        return translation
    translation._depth = original.index.depth
    new_plan = partial(Plan, settings=settings, watch=watch)
    with limits.room_to_recurse(original.index.depth):
        if annotated:
            translation.diagnostics = diagnose(original, settings)
        elif tree_only:
            translation.decisions = _watch_in_tree(new_plan(original))
            translation._unclaimed_tree = original.tree
            return translation
        for lowering in (*(_MARKER_LOWERINGS if annotated else ()), lower_watching):
            module = _run(lowering, module, new_plan, translation.decisions)
        if tidy and annotated and module is not original:
            tidying = partial(remove_unused_imports, original=original)
            module = _run(tidying, module, new_plan, translation.decisions)
    translation.decisions.sort(key=lambda decision: decision.location)
    translation.source_map = module.source_map
    if annotated and module is not original:
        translation._runtime = Names(module).runtime
    translation._unclaimed_tree = module.tree
    return translation


def _watch_in_tree(plan: Plan) -> list[Decision]:
    lower_watching(plan)
    if plan.wraps:
        import_runtime_in_tree(plan)
        wrap_tree(plan)
    return plan.decisions


def _run(
    lowering: Lowering,
    module: Module,
    new_plan: Callable[[Module], Plan],
    decisions: list[Decision],
) -> Module:
    """Apply one lowering whole, or decline all of its sites."""
    plan = new_plan(module)
    lowering(plan)
    try:
        replaced = (statement for edit in plan.edits for statement in edit.statements)
        if crowded := [statement for statement in replaced if plan.layout.shares_line(statement)]:
            plan = new_plan(_parse_again(render(module, plan.layout, unfold(plan, crowded))))
            lowering(plan)
        wrap_text(plan)
        if plan.edits:
            import_runtime(plan)
            module = _parse_again(render(plan.module, plan.layout, plan.edits))
    except (Unrenderable, SourceError) as error:
        reason = str(error)
        if isinstance(error, SourceError):
            reason = f"Python would not accept the rewritten module ({error.cause})"
        decisions.extend(_declined(decision, reason) for decision in plan.decisions)
    else:
        decisions.extend(plan.decisions)
    return module


def _declined(decision: Decision, reason: str) -> Decision:
    if not decision.lowered:
        return decision
    return decision._replace(
        lowered=False, outcome=AS_WRITTEN, reason=reason, advice="", cause=None
    )


def _parse_again(source_map: SourceMap) -> Module:
    # The first parse gave each warning already, at the right line.
    with _warning_filters_lock, warnings.catch_warnings(action="ignore"):
        return Module(source_map.generated, source_map)
