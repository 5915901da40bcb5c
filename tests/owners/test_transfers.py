"""The ways in which an owner leaves its function, or ends early."""

import pytest

from tests.owners.resources import build, run


def test_drop_ends_once_and_the_name_may_be_refilled(lowered_mode):
    text = """
        def main():
            a = own(Res("a"))
            b = own(Res("b"))
            drop(a)
            log.append("dropped")
            a = own(Res("c"))
    """
    assert run(text, lowered_mode).log == ["a", "dropped", "c", "b"]


def test_a_drop_that_fails_is_not_tried_again(lowered_mode):
    outcome = run('def main():\n    a = own(Res("a", fails=True))\n    drop(a)', lowered_mode)
    assert (outcome.errors, outcome.log) == (["a"], ["a"])


@pytest.mark.parametrize(
    ("acquire", "end"),
    [
        ('own(Res("a"))', "a.close()"),
        ('own(Res("a"))', "result = a.close()"),
        ('own(Res("a"), Res.close)', "a.close()"),
        ('own(Res("a"), Res.close)', "Res.close(a)"),
        ('own("a", log.append)', "log.append(a)"),
        ('own(Lease("a"))', "a.give_back()"),
    ],
)
def test_calling_the_terminal_by_hand_ends_it_once(lowered_mode, acquire, end):
    text = f"""
        Lease = affine("give_back")(type("Lease", (Res,), {{"give_back": Res.close}}))

        def main():
            a = {acquire}
            {end}
            log.append("after")
    """
    assert run(text, lowered_mode).log == ["a", "after"]


def test_other_methods_leave_it_armed(lowered_mode):
    text = """
        def main():
            a = own(Res("a"), lambda value: log.append("terminal"))
            a.close()
    """
    assert run(text, lowered_mode).log == ["a", "terminal"]


def test_the_receiver_of_a_move_is_responsible(lowered_mode):
    text = """
        def keep(resource):
            log.append("kept")

        def consume(resource):
            drop(resource)

        def main():
            a = own(Res("a"))
            b = own(Res("b"))
            c = own(Res("c"))
            keep(move(a))
            consume(move(b))
            move(c)
    """
    assert run(text, lowered_mode).log == ["kept", "b"]


def test_move_and_drop_of_other_values_need_no_rewrite(mode):
    module = build('def main(a):\n    drop(move(a))\n    drop(Manager("m"))', mode)
    module.main(module.Res("a"))
    assert module.log == ["a", "m saw None"]


@pytest.mark.parametrize(("give", "log"), [(True, []), (False, ["a"])])
@pytest.mark.parametrize("how", ["if give: move(a)", "give and move(a)", "move(a) if give else 0"])
def test_a_move_on_one_branch_is_tracked(lowered_mode, how, give, log):
    assert run(f'def main(give):\n    a = own(Res("a"))\n    {how}', lowered_mode, give).log == log


@pytest.mark.parametrize(("wanted", "log"), [(True, ["own", "end"]), (False, ["end"])])
def test_an_optional_owner_ends_only_when_present(lowered_mode, wanted, log):
    text = """
        def main(wanted):
            a = Res("borrowed")
            if wanted:
                a = own(Res("own"))
            drop(a)
            log.append("end")
    """
    assert run(text, lowered_mode, wanted).log == log


def test_owners_that_bind_the_same_value_are_told_apart(lowered_mode):
    text = """
        from threading import Lock

        def main():
            one, other = Lock(), Lock()
            first = own(one)
            second = own(other)
            drop(first)
            return one.locked(), other.locked()
    """
    assert run(text, lowered_mode).result == (False, True)


def test_the_final_holder_of_a_returned_owner_ends_it(lowered_mode):
    text = """
        def make():
            a = own(Res("a"))
            scratch = own(Res("scratch"))
            b = own(Res("b"))
            return a, (1, b)

        def forward(value):
            value = own(value)
            return value

        def main():
            a, (_, b) = make()
            log.append("made")
            held = own(forward(a))
    """
    assert run(text, lowered_mode).log == ["scratch", "made", "a"]


@pytest.mark.parametrize(
    ("failing", "log"), [("after", ["after", "a", "before"]), ("before", ["after", "before", "a"])]
)
def test_a_returned_owner_ends_if_another_terminal_fails(lowered_mode, failing, log):
    text = """
        def main(failing):
            before = own(Res("before", failing == "before"))
            for _ in range(1):
                a = own(Res("a"))
                after = own(Res("after", failing == "after"))
                return a
    """
    outcome = run(text, lowered_mode, failing)
    assert (outcome.errors, outcome.log) == ([failing], log)


@pytest.mark.parametrize(
    "body",
    [
        "return a, fail('x')",
        "with scoped(Res('x', fails=True)):\n    return a",
        "try:\n    return a\nfinally:\n    fail('x')",
    ],
)
@pytest.mark.parametrize(
    "around", ["if True:\n{}", "try:\n{}\nexcept Failure:\n    pass", "with Manager(0, True):\n{}"]
)
def test_a_return_that_does_not_happen_moves_nothing(lowered_mode, around, body):
    code = around.format("    " + body.replace("\n", "\n    ")).replace("\n", "\n    ")
    outcome = run(f'def main():\n    a = own(Res("a"))\n    {code}', lowered_mode)
    assert outcome.result is None
    assert outcome.log.count("a") == 1


def test_a_return_in_finally_replaces_the_one_that_was_moving(lowered_mode, recwarn):
    text = """
        def main():
            a = own(Res("a"))
            b = own(Res("b"))
            try:
                return a
            finally:
                return b
    """
    outcome = run(text, lowered_mode)
    assert (outcome.result.name, outcome.log) == ("b", ["a"])


def test_an_ended_owner_is_never_returned(lowered_mode):
    text = """
        def main():
            quiet = own(Manager("quiet", swallows=True))
            a = own(Res("a"))
            b = own(Res("b", fails=True))
            return a
    """
    outcome = run(text, lowered_mode)
    assert (outcome.errors, outcome.log) == (["b"], ["b", "a", "quiet saw b"])


def test_a_constructor_keeps_its_resources_only_if_it_gets_to_store_them(lowered_mode):
    text = """
        class Pair:
            __slots__ = ("a", "both")

            def __init__(self, field):
                a = own(Res("a"))
                b = own(Res("b"))
                c = own(Res("c"))
                self.a = a
                if field:
                    self.both = (b, c)
                else:
                    self.missing = b

        def main(field):
            try:
                Pair(field)
            except AttributeError:
                log.append("refused")
    """
    assert run(text, lowered_mode, True).log == []
    assert run(text, lowered_mode, False).log == ["c", "b", "refused"]


def test_acquiring_from_an_owner_moves_it(lowered_mode):
    text = """
        def main():
            a = own(Res("a"))
            b = own(Res("b"))
            again = own(a)
            with scoped(b):
                pass
            log.append("end")
    """
    assert run(text, lowered_mode).log == ["b", "end", "a"]


def test_an_exit_stack_can_adopt_an_owner(lowered_mode):
    text = """
        from contextlib import ExitStack

        def main():
            group = own(ExitStack())
            a = own(Res("a"))
            read = lambda: a.name
            log.append(read().upper())
            group.callback(move(a).close)
    """
    assert run(text, lowered_mode).log == ["A", "a"]


@pytest.mark.parametrize("manager", ["TemporaryDirectory", "affine(made)", "contextmanager(made)"])
@pytest.mark.parametrize("leave", ["return a", "move(a)"])
def test_what_would_end_when_its_manager_is_freed_cannot_move(lowered_mode, manager, leave):
    text = f"""
        from contextlib import contextmanager
        from tempfile import TemporaryDirectory

        def made():
            yield Res("a")

        def main():
            a = own({manager}())
            {leave}
    """
    with pytest.raises(TypeError, match="`a` cannot be moved"):
        build(text, lowered_mode).main()
