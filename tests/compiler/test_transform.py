"""The backend, under a toy pass that puts each `with` and `return` inside an `if`."""

import ast

import pytest

from scopeguard._compiler import pipeline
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


def test_uneven_indentation_declines_the_module():
    text = "import scopeguard\nif a:\n with b:\n \tif c:\n          d()\n"
    translation = lower(text + "def f():\n\treturn 1\n")
    assert not translation.changed
    (decision,) = translation.decisions
    assert not decision.lowered and "indentation" in translation.declined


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
