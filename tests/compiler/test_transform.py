"""The backend, under a toy pass that puts each `with` and `return` inside an `if`."""

import ast
import sys

import pytest

from scopeguard._compiler import pipeline
from scopeguard._compiler.backend.plan import PlanError
from scopeguard._compiler.syntax.source import Source
from scopeguard._settings import Settings
from tests.compiler.scrambling import check_random_edits
from tests.modes import dedent, lower


def indent_sites(plan):
    for statement in plan.module.nodes(ast.With):
        value = statement.items[0].context_expr
        code = plan.code("if {value}:\n    {body}", statement, value=value, body=statement.body)
        plan.replace(statement, code)
        plan.decide("scope", statement, "an if", "a test")
    for statement in plan.module.nodes(ast.Return):
        plan.replace(statement, plan.code("if {rt}:\n    {old}", statement, old=[statement]))


@pytest.fixture(autouse=True)
def toy_pass(monkeypatch):
    monkeypatch.setattr(pipeline, "_run_passes", indent_sites)


def rewritten(text):
    text = lower("import scopeguard\n" + dedent(text)).text
    return text.removeprefix("import scopeguard\n").removeprefix(
        "from scopeguard import rt as _sg\n"
    )


def test_the_inside_of_a_string_keeps_its_indentation():
    before = (
        'def f():\n    return ("""a\n    b"""\n        f"""{c}\n    d"""\n        "e\\\n    f")\n'
    )
    assert rewritten(before) == (
        'def f():\n    if _sg:\n        return ("""a\n    b"""\n'
        '            f"""{c}\n    d"""\n            "e\\\n    f")\n'
    )


def test_every_comment_survives():
    before = """
        with (  # opening
            lock  # beside
        ):  # noqa
            # leading
            work()  # trailing
        # flush left
            more()
            # closing
        # after
    """
    assert rewritten(before) == dedent("""
        # opening
        # beside
        if lock:  # noqa
            # leading
            work()  # trailing
        # flush left
            more()
            # closing
        # after
    """)


def test_statements_that_share_a_line_are_unfolded():
    assert rewritten("def f():\n  if x: a(); return 1; b()  # why\n") == (
        "def f():\n  if x:\n    a()\n    if _sg:\n      return 1\n    b()  # why\n"
    )


def test_an_expression_keeps_the_parentheses_that_it_needs():
    assert rewritten("with (a +\n b): pass\nwith c(\n): pass\n") == (
        "if (a +\n b):\n    pass\nif c(\n):\n    pass\n"
    )


UNEVEN = """\
class A:
\tdef f():
            with b:  # why
            \tif c:
                             d()
            for a in b:
            \t  pass
            match a:
\t\t\t\t\t\t\t\t\t\t\t\t\tcase 1: g(
                1)
\tdef g():
            pass
"""


def test_a_mix_of_tabs_and_spaces_stays_where_nothing_moves():
    moved = "with b:  # why\n            \tif c:\n                             d()"
    even = "if b:  # why\n                if c:\n                    d()"
    assert rewritten(UNEVEN) == UNEVEN.replace(moved, even)
    for seed in range(12):
        check_random_edits(Source(UNEVEN), seed, share=0.3)


@pytest.mark.parametrize(
    "rest",
    [
        "def f():\n    g()\n    # one\n    # two\n",
        "def f():\n    g()\n\n  # one\n \n# two\n        # three",
        "g()\n\n  \n",
    ],
)
def test_the_comments_that_end_a_file_are_kept_however_they_are_indented(rest):
    translation = pipeline.translate(Source(f"import scopeguard\nwith a: b\n{rest}"), Settings())
    assert translation.text == f"import scopeguard\nif a:\n    b\n{rest}"


def test_a_backslash_on_a_line_of_its_own():
    before = "if a:\n    \\\n    b\n    with c: d\n  \\\n\n    e\n"
    text = pipeline.translate(Source(f"import scopeguard\n{before}"), Settings()).text
    assert text.endswith(before.replace("with c: d", "if c:\n        d"))


def test_a_layout_that_libcst_cannot_read_is_declined_aloud():
    translation = lower("import scopeguard\nif a:\n  \\\n    with b: c\n")
    assert not translation.changed and "libcst" in translation.declined
    (decision,) = translation.decisions
    assert not decision.lowered and decision.reason == translation.declined


@pytest.mark.parametrize(
    "clash", ["_sg = 1", "lambda _sg: 1", "_\N{FULLWIDTH LATIN SMALL LETTER S}g"]
)
def test_the_runtime_gets_a_name_that_the_user_has_not(clash):
    assert "if _sg2:" in rewritten(f"{clash}\ndef f():\n    return 1\n")


def test_the_runtime_import_follows_the_docstring_and_future_imports():
    text = '"""Doc of scopeguard."""\nfrom __future__ import annotations\ndef f(): return 1\n'
    translation = lower(text, watch=True)
    namespace = {}
    exec(translation.code(), namespace)
    assert namespace["__doc__"] == "Doc of scopeguard."
    assert namespace["f"]() == 1 and "_sg" in namespace


def test_copied_code_keeps_its_lines_and_byte_columns():
    text = "import scopeguard\ndef f():\n  with é: ü = 'ñ'; return g(ü,\n     h('é', 1))\n"

    def calls(tree):
        found = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        return [ast.dump(node, include_attributes=True) for node in found]

    translation = lower(text)
    assert translation.text.count("if _sg:") == 1
    assert translation.text.count("import rt as _sg") == 1
    assert calls(translation.tree()) == calls(ast.parse(text))
    assert [origin.line for origin in translation.source_map.line_origins()] == [
        *(1, 1, 2, 3, 3, 3, 3, 4, 5)
    ]


AWKWARD = """\
#!/usr/bin/env python
# About the file.

# About the import.
import a; import b  # both
(x): int = 1
\f
@ (  # odd
  decorate
)
# between
async  def f(a, b=[1,
        2], /, *c: int, d, **é) -> "é":  # header
    '''Doc
  string.'''; y = 1;
    for(a, b)in[1, 2]if a else(3): g(x for x in a)
    else : del a, \\
       b
    try :
        pass
        # closing

    # before the handler
    except A : pass
    except (B, C)  as e: raise
    except(D): pass
    finally: "a" 'b'
\f    with a as(b, c), (d) as e.f, (yield): pass
# flush left
    with (
        a as b,  # one
        # two
        c,
    ):
      z = f"{a!r:>{b}}" + '''
        kept
''' "\\
        also"
    match-a, *b:
        # first
        case[1, *_]if a: pass
        case"a" | A(b=1) as c : pass
    if a:
    \tpass
    elif(b): pass
    else:
        if c: return
class A(B, *c, d=1): x = lambda: (yield)
\\
while 1: break
# The end."""
NEWER = {
    (3, 12): "type A[T] = T\ndef f[T: int, *U](a):\n    return f'{a +\n    1}{'#'}'\nclass B[T]: x",
    (3, 14): "try:\n    a = t'{b}' t'''c\n    '''\nexcept A, B:\n    pass\nif t'a' t'b': c",
    (3, 15): "lazy import a\nif a:\n    b = [*c for c in\n        a]",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_random_edits_keep_the_code_its_places_and_its_comments(newline):
    texts = [AWKWARD, *(text for since, text in NEWER.items() if sys.version_info >= since)]
    for text in texts:
        for seed in range(6):
            check_random_edits(Source(text.replace("\n", newline)), seed, share=0.6)


@pytest.mark.parametrize("ending", ["", "\n", "\r", "\n  "])
def test_what_libcst_reads_and_no_pass_changes_keeps_its_bytes(monkeypatch, ending):
    def keep_compounds(plan):
        for statement in plan.module.tree.body[4:]:
            plan.replace(statement, plan.code("{old}", statement, old=[statement]))

    monkeypatch.setattr(pipeline, "_run_passes", keep_compounds)
    text = AWKWARD.replace("import a;", "import scopeguard;").replace("# one\n", "# one\r\n")
    source = Source(text + ending)
    translation = pipeline.translate(source, Settings())
    assert translation.generated is not source and translation.text == source.text


def test_edits_that_cross_are_a_failure_and_not_a_wrong_program(monkeypatch):
    def cross(plan):
        for run in (plan.module.tree.body[1:3], plan.module.tree.body[2:4]):
            plan.replace(run, plan.code("if x:\n    {old}", run[0], old=run))

    monkeypatch.setattr(pipeline, "_run_passes", cross)
    with pytest.raises(PlanError, match="overlap at line 3"):
        rewritten("a\nb\nc\n")
