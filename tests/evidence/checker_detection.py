"""Seeds faults into the code that `checker_alarms` finds clean, and counts those that are found.

The sites are picked by spelling, without the checker: in each function, the first `with` item
that calls something named like a file or a temporary directory, and binds a name. A seed counts
as found when a finding names that item as its scope. Each miss goes to standard error, and the
run fails under 88%.
"""

import ast
import re
import sys
import warnings
from collections import Counter
from typing import NamedTuple

from scopeguard._compiler.semantic.module import Module
from scopeguard._compiler.session import Session
from scopeguard._compiler.syntax.source import Source
from scopeguard._compiler.syntax.statements import FUNCTIONS, own_statements
from tests.evidence.checker_alarms import SETTINGS, code_bases

FILE = re.compile(r"\w*open|\w*TemporaryFile|\w+IO|(Gzip|BZ2|LZMA)File")
ARCHIVES = re.compile(r"(tarfile|TarFile|shelve|dbm|Image)\.")
HELPERS = """
import threading as _threading, somewhere as _unknown
_kept = []
def _lines(stream):
    yield from stream
class _Wrapper:
    def __init__(self, stream):
        self.stream = stream
    def ask(self):
        return self.stream.read()
"""
# What is put at the start of a file's block, and after it.
SEEDS = {
    "returned": ("if _seeded: return {f}", ""),
    "returned in a generator expression": ("if _seeded: return (x for x in {f})", ""),
    "returned in the project's generator": ("if _seeded: return _lines({f})", ""),
    "returned in a closure": ("if _seeded: return lambda: {f}.read()", ""),
    "stored in a global": ("_kept.append({f})", ""),
    "left to a thread": ("_threading.Thread(target={f}.read).start()", ""),
    "read afterwards": ("", "{f}.read()"),
    "read afterwards through `map`": ("_lazy = map(len, {f})", "sum(_lazy)"),
    "read afterwards through the project's class": ("_held = _Wrapper({f})", "_held.ask()"),
    "returned in another library's lazy reader": ("if _seeded: return _unknown.lazy({f})", ""),
}


class Site(NamedTuple):
    block: ast.With
    name: ast.Name
    is_file: bool


def sites(module):
    for function in filter(lambda node: isinstance(node, FUNCTIONS), module.scopes):
        blocks = (each for each in own_statements(function.body) if isinstance(each, ast.With))
        found = (site for block in blocks for site in _sites_of(block, module.source))
        if site := next(found, None):
            yield site


def _sites_of(block, source):
    first = block.body[0]
    if len(source.indentation(first.lineno)) != first.col_offset:
        return
    for item in block.items:
        call, name = item.context_expr, item.optional_vars
        if isinstance(call, ast.Call) and isinstance(name, ast.Name):
            callee = ast.unparse(call.func)
            last = callee.rpartition(".")[2]
            if last == "TemporaryDirectory":
                yield Site(block, name, is_file=False)
            elif FILE.fullmatch(last) and not ARCHIVES.search(callee):
                yield Site(block, name, is_file=True)


def insertions(inside, after):
    def seed(site, source, rows):
        block, f = site.block, site.name.id
        if not site.is_file or (after and _cannot_fall_through(block)):
            return False
        first = _first_line(block.body[0])
        rows[first - 1].insert(0, source.indentation(first) + inside.format(f=f))
        rows[block.end_lineno - 1].append(source.indentation(block.lineno) + after.format(f=f))
        return True

    return seed


def dedenting(is_file):
    """Ends the block just before the last of its own statements that uses the resource."""

    def seed(site, source, rows):
        block = site.block
        users = [each for each in block.body if _uses(each, site.name.id)]
        if site.is_file != is_file or not users:
            return False
        first = _first_line(users[-1])
        inner, outer = source.indentation(first), source.indentation(block.lineno)
        if len(inner) != users[-1].col_offset:
            return False
        for row in rows[first - 1 : block.end_lineno]:
            row[:] = [
                outer + line[len(inner) :] if line.startswith(inner) else line for line in row
            ]
        rows[first - 1].insert(0, f"{inner}pass")
        return True

    return seed


def _first_line(statement):
    return min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))


def _uses(statement, name):
    """Its `name`, `mode` and `closed` stay valid, and it may be closed again."""
    nodes = list(ast.walk(statement))
    valid = ("name", "mode", "closed", "close")
    harmless = {node.value for node in nodes if getattr(node, "attr", None) in valid}
    return any(getattr(node, "id", None) == name and node not in harmless for node in nodes)


def _cannot_fall_through(statement):
    if isinstance(statement, (ast.With, ast.Try)):
        return _cannot_fall_through(statement.body[-1])
    if isinstance(statement, ast.If) and statement.orelse:
        return all(_cannot_fall_through(side[-1]) for side in (statement.body, statement.orelse))
    return isinstance(statement, (ast.Return, ast.Raise, ast.Break, ast.Continue))


def outcomes(seed, source, found_sites, session):
    """Each site that takes the seed, and whether it is found."""
    rows = [[line] for line in source.lines]
    seeded = [site for site in found_sites if seed(site, source, rows)]
    if not seeded:
        return []
    origins = [number for number, row in enumerate(rows, 1) for _ in row]
    text = "\n".join(line for row in rows for line in row) + HELPERS
    found = session.check(Source(text, source.path))
    blamed = {origins[each.labels[0].location.line - 1] for each in found}
    return [(site, site.name.lineno in blamed) for site in seeded]


def main():
    warnings.simplefilter("ignore")
    seeds = {name: insertions(*lines) for name, lines in SEEDS.items()}
    seeds["a file's own last use, moved out of its block"] = dedenting(is_file=True)
    seeds["a temporary directory's own last use, moved out"] = dedenting(is_file=False)
    tried, found = Counter(), Counter()
    for _, files in code_bases():
        session = Session(SETTINGS)
        for file in files:
            source = Source.read(file)
            found_sites = list(sites(Module(source))) if " as " in source.text else []
            for name, seed in seeds.items() if found_sites else ():
                for site, is_found in outcomes(seed, source, found_sites, session):
                    tried[name] += 1
                    found[name] += is_found
                    if not is_found:
                        print(f"{name}: {file}:{site.block.lineno}", file=sys.stderr)
    print("| Seeded fault | Sites | Found |\n|---|--:|--:|")
    for name in filter(tried.get, seeds):
        print(f"| {name} | {tried[name]} | {found[name] / tried[name]:.0%} |")
    print(f"| all | {tried.total()} | {found.total() / tried.total():.1%} |")
    return found.total() < 0.88 * tried.total()


if __name__ == "__main__":
    sys.exit(main())
