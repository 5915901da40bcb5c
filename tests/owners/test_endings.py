"""When owners end, and what propagates when some of them fail."""

import asyncio
import gc
import traceback
import weakref

import pytest

from tests.modes import LOWERED_MODES, run_program
from tests.owners.resources import Failure, build, run


def test_locals_end_in_reverse_after_the_body(lowered_mode):
    text = """
        def main():
            a = own(Res("a"))
            b: Res = own(Res("b"))
            log.append("body")
            c = own(Res("c"))
    """
    assert run(text, lowered_mode).log == ["body", "c", "b", "a"]


def test_an_owner_in_a_block_ends_with_the_function(lowered_mode):
    text = """
        def main(wanted):
            with Manager("with"):
                if wanted:
                    a = own(Res("a"))
            log.append("after")
    """
    assert run(text, lowered_mode, True).log == ["with saw None", "after", "a"]
    assert run(text, lowered_mode, False).log == ["with saw None", "after"]


@pytest.mark.parametrize(
    ("way_out", "log"),
    [
        ("pass", ["tail", 0, "tail", 1, "else", "end", "outer"]),
        ("continue", [0, 1, "else", "end", "outer"]),
        ("break", [0, "end", "outer"]),
        ("return", [0, "outer"]),
        ("fail('body')", [0, "outer"]),
    ],
)
def test_an_owner_in_a_loop_ends_with_its_iteration(lowered_mode, way_out, log):
    text = f"""
        def main():
            outer = own(Res("outer"))
            for number in range(2):
                inner = own(Res(number))
                {way_out}
                log.append("tail")
            else:
                log.append("else")
            log.append("end")
    """
    assert run(text, lowered_mode).log == log


def test_an_owner_in_a_loops_else_ends_with_the_function(lowered_mode):
    text = """
        def main():
            while log:
                pass
            else:
                a = own(Res("a"))
            log.append("after")
    """
    assert run(text, lowered_mode).log == ["after", "a"]


@pytest.mark.parametrize("second", ['own(fail("b"))', 'own(Res(fail("b")))'])
def test_a_failed_acquisition_ends_only_the_earlier_ones(lowered_mode, second):
    outcome = run(f'def main():\n    a = own(Res("a")); b = {second}', lowered_mode)
    assert (outcome.errors, outcome.log) == (["b"], ["a"])


def test_terminals_are_chosen_as_scoped_chooses(lowered_mode):
    text = """
        @affine("release")
        class Lease(Manager):
            def release(self):
                log.append("released")

        @affine
        def generator():
            yield "yielded"
            log.append("resumed")

        def main():
            explicit = own(Manager("unused"), terminal=lambda value: log.append(value.name))
            declared = own(Lease("lease"))
            manager = own(Manager("manager"))
            entered = own(generator())
            return [entered + "!"]
    """
    outcome = run(text, lowered_mode)
    assert outcome.result == ["yielded!"]
    assert outcome.log == ["resumed", "manager saw None", "released", "unused"]


@pytest.mark.parametrize(("value", "named"), [("None", "NoneType"), ("3", "int")])
def test_a_value_with_no_terminal_is_refused(lowered_mode, value, named):
    module = build(f'def main():\n    a = own(Res("a"))\n    b = own({value})', lowered_mode)
    with pytest.raises(TypeError, match=named):
        module.main()
    assert module.log == ["a"]


def test_the_bodys_error_stays_primary(lowered_mode):
    text = """
        def main():
            a = own(Res("a", fails=True))
            b = own(Res("b"))
            c = own(Res("c", fails=True))
            raise Failure("body") from KeyError("cause")
    """
    outcome = run(text, lowered_mode)
    assert (outcome.errors, outcome.log) == (["body", "c", "a"], ["c", "b", "a"])
    with pytest.raises(Failure) as caught:
        build(text, lowered_mode).main()
    assert isinstance(caught.value.__cause__, KeyError)
    assert caught.value.__context__ is None


def test_the_first_terminal_to_fail_is_primary_and_beats_the_return(lowered_mode):
    text = """
        def main():
            a = own(Res("a", fails=True))
            b = own(Res("b", fails=True))
            return 1
    """
    assert run(text, lowered_mode).errors == ["b", "a"]


def test_an_interrupt_in_a_terminal_is_not_demoted(lowered_mode):
    text = """
        def interrupt(value):
            raise KeyboardInterrupt

        def main():
            a = own(Res("a"))
            b = own(1, interrupt)
            fail("body")
    """
    module = build(text, lowered_mode)
    with pytest.raises(KeyboardInterrupt):
        module.main()
    assert module.log == ["a"]


def test_a_manager_may_swallow_the_error_of_an_iteration(lowered_mode):
    text = """
        def main():
            for number in range(2):
                first = own(Manager("first"))
                second = own(Manager("second", swallows=True))
                fail(number)
            return "done"
    """
    outcome = run(text, lowered_mode)
    assert outcome.result == "done"
    assert outcome.log == ["second saw 0", "first saw None", "second saw 1", "first saw None"]


def test_each_call_has_its_own_owners(lowered_mode):
    text = """
        def main(depth):
            a = own(Res(depth))
            def inner(*values):
                a = own(Res("inner"))
                return values
            return main(depth - 1) if depth else inner(1, None, 3)
    """
    outcome = run(text, lowered_mode, 3)
    assert (outcome.result, outcome.log) == ((1, None, 3), ["inner", 0, 1, 2, 3])


def test_the_users_names_do_not_collide_with_ours(lowered_mode):
    text = """
        def main(_sg=1, _sg_owners=2):
            a = own(Res("a"))
            return _sg, _sg_owners
    """
    outcome = run(text, lowered_mode)
    assert (outcome.result, outcome.log) == ((1, 2), ["a"])


def test_closing_a_generator_ends_its_owners_and_shows_their_failure(lowered_mode):
    text = """
        def numbers():
            a = own(Res("a", fails=True))
            yield 1
            yield 2

        def main():
            generator = numbers()
            log.append(next(generator))
            generator.close()
    """
    outcome = run(text, lowered_mode)
    assert (outcome.errors, outcome.log) == (["a"], [1, "a"])


def test_cancelling_a_task_ends_its_owners(lowered_mode):
    text = """
        import asyncio

        async def wait():
            a = own(Res("a"))
            await asyncio.Event().wait()

        async def main():
            task = asyncio.create_task(wait())
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            return task.cancelled()
    """
    module = build(text, lowered_mode)
    assert asyncio.run(module.main())
    assert module.log == ["a"]


def test_a_terminal_that_must_be_awaited_is_refused(lowered_mode):
    text = """
        class Connection:
            async def close(self): ...

        def main():
            connection = own(Connection())
    """
    with pytest.raises(TypeError, match="own it in an `async def`"):
        build(text, lowered_mode).main()


def test_a_handled_failure_leaves_no_cycle(lowered_mode):
    text = """
        def main():
            a = own(Manager("a", fails=True))
            b = own(Res("b", fails=True))
            fail("body")
    """
    module = build(text, lowered_mode)
    gc.disable()
    try:
        try:
            module.main()
        except Failure as error:
            alive = weakref.ref(error)
        assert alive() is None
    finally:
        gc.enable()


def test_hooked_tracebacks_point_at_the_users_own_text():
    text = """
        def main():
            a = own(Res("a", fails=True))
            drop(a)
    """
    with pytest.raises(Failure) as caught:
        build(text, "hooked").main()
    frame = next(each for each in traceback.extract_tb(caught.tb) if each.name == "main")
    assert (frame.line, frame.colno, frame.end_colno) == ("drop(a)", 4, 11)


def test_without_the_rewrite_own_says_how_to_turn_it_on():
    module = build('def main():\n    a = own(Res("a"))', "plain")
    with pytest.raises(RuntimeError, match=r"import scopeguard\.install.*scopeguard rewrite"):
        module.main()


@pytest.mark.parametrize("mode", LOWERED_MODES)
def test_a_real_program(tmp_path, mode):
    text = """
        from scopeguard import own

        def create(path):
            f = own(open(path, "w"))
            scratch = own(open(path + ".tmp", "w"))
            files.extend((f, scratch))
            return f

        files = []
        create("out").write("still open")
        print([f.closed for f in files])
    """
    finished = run_program(tmp_path, mode, text)
    assert finished.stdout == "[False, True]\n", finished.stderr
