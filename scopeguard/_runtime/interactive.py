"""What the runtime needs to know of a notebook or a prompt. It never imports IPython."""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def running_shell() -> "Any":
    """The IPython shell that this process runs, or None."""
    get_ipython = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return get_ipython and get_ipython()


def how_to_turn_on_the_rewrite() -> str:
    """Advice for an error about code that was not rewritten, as a sentence with no full stop."""
    if running_shell():
        return "Run `%load_ext scopeguard` in an earlier cell, and then run the defining cell again"
    return (
        "Put `import scopeguard.install` before this module is imported, start the program with "
        "`scopeguard run`, or apply `scopeguard rewrite` to the file"
    )


def name_of_line(filename: str, line: int) -> str:
    """`app.py:12`, or `cell In[3], line 12` for a cell, whose file name means nothing."""
    shell = running_shell()
    if cell := shell and shell.compile.format_code_name(filename):
        return f"cell {cell[1]}, line {line}"
    return f"{filename}:{line}"


def forget_displayed(is_unwanted: "Callable[[object], bool]") -> None:
    """Drop values from the history of outputs: `Out`, `_`, `_3` and so on.

    The user's own variables stay as they are.
    """
    if hasattr(sys, "ps1") and is_unwanted(vars(builtins).get("_")):
        vars(builtins)["_"] = None
    shell = running_shell()
    if not shell:
        return
    outputs = shell.history_manager.output_hist
    for number in [number for number, value in outputs.items() if is_unwanted(value)]:
        del outputs[number]
    hidden = shell.user_ns_hidden
    for name in [name for name in hidden if name.startswith("_") and is_unwanted(hidden[name])]:
        if shell.user_ns.get(name) is hidden[name]:
            shell.user_ns[name] = None
        hidden[name] = None
    for name in ("_", "__", "___"):
        if is_unwanted(getattr(shell.displayhook, name)):
            setattr(shell.displayhook, name, None)
    if shell.last_execution_result and is_unwanted(shell.last_execution_result.result):
        shell.last_execution_result.result = None
