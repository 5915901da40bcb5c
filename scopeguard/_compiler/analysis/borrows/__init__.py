"""The borrow checker: which values still need a resource, and whether they outlive its scope.

`flow` runs a function's statements over abstract values, which are sets of `loans`. `library` says
what is known of other people's code, and `inference` works out the same for the project's own.
Anything unknown is taken to be harmless, so every finding rests on a fact.
"""

from scopeguard._compiler.analysis.borrows.acquisitions import scoped_arguments
from scopeguard._compiler.analysis.borrows.flow import Flow
from scopeguard._compiler.analysis.borrows.inference import Inference
from scopeguard._compiler.analysis.borrows.names import Importer, Namespace, Project
from scopeguard._compiler.analysis.borrows.stores import report_stores
from scopeguard._compiler.analysis.module import Module
from scopeguard._compiler.analysis.statements import WITHS
from scopeguard._compiler.reports import Diagnostic


def borrow_diagnostics(
    module: Module, *, plain: bool, importer: Importer | None = None
) -> list[Diagnostic]:
    """The findings on `scoped` and, with `plain`, on plain `with`."""
    if ("with" if plain else "scoped") not in module.source.text:
        return []
    project, inference = Project(importer), Inference()
    found: list[Diagnostic] = []
    for scope in module.scopes.values():
        namespace = project.namespace(module, scope)
        if _acquires(namespace, inference, plain):
            frame = inference.new_frame(namespace)
            Flow(frame, plain).run()
            report_stores(frame)
            found += frame.reported.values()
    return found


def _acquires(namespace: Namespace, inference: Inference, plain: bool) -> bool:
    """Whether it has a scope to follow. Most functions have none, and cost nothing more."""
    return any(
        scoped_arguments(namespace, item.context_expr)
        or (plain and inference.acquisitions.under_with(namespace, item.context_expr))
        for statement in namespace.statements()
        if isinstance(statement, WITHS)
        for item in statement.items
    )
