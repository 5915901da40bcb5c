"""The IPython extension: `%load_ext scopeguard` rewrites each cell before it runs."""

from typing import Any

from scopeguard._importer import enable
from scopeguard._notebook.magics import region, scopeguard, spell_out_region
from scopeguard._notebook.rewriter import CellRewriter
from scopeguard._notebook.tracebacks import correct_lines, leave_lines
from scopeguard._settings import load_settings


def load_ipython_extension(shell: Any) -> None:
    """Rewrite the cells that run from now on, and turn the import hook on."""
    unload_ipython_extension(shell)
    # A later cell may redefine a function, so no proof that one cannot raise would last.
    rewriter = CellRewriter(shell, load_settings()._replace(straight_line=False))
    enable()
    correct_lines(shell.InteractiveTB)
    shell.input_transformers_cleanup.append(spell_out_region)
    shell.input_transformers_post.append(rewriter)
    shell.ast_transformers.insert(0, rewriter)  # first, while the tree is still that of the text
    shell.register_magic_function(region(shell), "cell", "region")
    shell.register_magic_function(scopeguard(rewriter), "cell", "scopeguard")


def unload_ipython_extension(shell: Any) -> None:
    """Leave cells as written again. The import hook stays on."""
    for hooks in (shell.input_transformers_post, shell.ast_transformers):
        hooks[:] = [hook for hook in hooks if not isinstance(hook, CellRewriter)]
    if spell_out_region in shell.input_transformers_cleanup:
        leave_lines(shell.InteractiveTB)
        shell.input_transformers_cleanup.remove(spell_out_region)
        for name in ("region", "scopeguard"):
            shell.magics_manager.magics["cell"].pop(name, None)
