"""`@guarded`, the `guard` setting and `--guard`."""

import re

import pytest

import scopeguard
from tests import modes
from tests.modes import load, lower, python, write_files

GUARDED = """
    from scopeguard import guarded

    @guarded
    def prune(items):
        def forget(item):
            items.remove(item)
        for item in items:
            forget(item)

    def unmarked(items):
        for item in items:
            items.remove(item)

    @guarded
    def through_callee(items):
        for item in items:
            take_first(items)

    def take_first(items):
        del items[0]

    @guarded
    class Bag:
        def empty(self, items):
            return [items.pop(0) for item in items]
"""
PROJECT = {
    "shop/__init__.py": "",
    "shop/cart.py": """
        from shop.stock import release
        def cancel(items):
            for item in items:
                release(items, item)
    """,
    "shop/stock.py": """
        def release(items, item):
            items.remove(item)
    """,
    "app.py": """
        from shop.cart import cancel
        cancel([1, 2])
    """,
    "test_shop.py": """
        def test_cancel():
            import app
    """,
}
BOTH_LINES = r"loop at \S+cart\.py:3 would skip an item after the change at \S+stock\.py:2\."


def test_guarded_covers_its_function_or_class_and_no_more(lowered_mode, build):
    module = load(GUARDED, lowered_mode)
    with pytest.raises(scopeguard.LockError, match="change at"):
        module.prune([1, 2])
    with pytest.raises(scopeguard.LockError, match="change at"):
        module.Bag().empty([1, 2])
    with pytest.raises(scopeguard.LockError, match="elsewhere"):
        module.through_callee([1, 2])
    items = [1, 2]
    module.unmarked(items)
    assert items == [2]


def test_guarded_without_the_rewrite_says_how_to_turn_it_on():
    with pytest.raises(RuntimeError, match=r"prune was not rewritten.*scopeguard\.install"):
        load(GUARDED, "plain")


def test_a_loop_added_to_rewritten_code_is_watched_by_the_next_rewrite():
    edited = lower(GUARDED).text.replace(
        "        forget(item)\n", "        forget(item)\n    for other in items: print()\n"
    )
    assert "for other in _sg.watched(items)" in lower(edited).text


def test_a_loop_that_an_edit_has_given_a_call_gets_the_whole_watch_again():
    text = lower("for cell in cells:\n    last = cell\n", watch=True).text
    assert "in _sg.watched_for_threads(cells):" in text
    text = lower(text.replace("= cell", "= show(cell)"), watch=True).text
    assert "in _sg.watched(_sg.watched_for_threads(cells)):" in text
    assert lower(text, watch=True).text == text


@pytest.mark.parametrize("change", ["items.remove(item)", "heapq.heappush(items, 0)"])
def test_a_lock_counted_list_keeps_its_own_lock(change, lowered_mode, build):
    source = f"""
        import heapq
        from scopeguard import LockedList
        items = LockedList([1, 2])
        def main():
            for item in items:
                {change}
    """
    module = load(source, lowered_mode, watch=True)
    with pytest.raises(scopeguard.LockError):
        module.main()
    assert scopeguard.lock_count(module.items) == 0
    assert module.items[-2:] in ([1, 2], [2, 1])


def test_a_loop_that_only_computes_is_watched_just_while_there_is_another_thread(tmp_path):
    program = """if True:
        import threading, scopeguard.rt
        cells, done = [1], threading.Event()
        print(scopeguard.rt.watched_for_threads(cells) is cells)
        threading.Thread(target=done.wait).start()
        print(scopeguard.rt.watched_for_threads(cells) is cells)
        done.set()
    """
    assert python("-c", program, cwd=tmp_path).stdout.split() == ["True", "False"]


def test_the_flag(tmp_path):
    write_files(tmp_path, PROJECT)
    assert modes.scopeguard("run", "app.py", cwd=tmp_path).returncode == 0
    result = modes.scopeguard("run", "--guard", "shop", "app.py", cwd=tmp_path)
    assert re.search(BOTH_LINES, result.stderr), result.stderr


def test_the_setting(tmp_path):
    write_files(tmp_path, PROJECT | {"pyproject.toml": '[tool.scopeguard]\nguard = ["shop"]\n'})
    result = python("-c", "import scopeguard.install, app", cwd=tmp_path)
    assert re.search(BOTH_LINES, result.stderr), result.stderr


def test_the_pytest_flag(tmp_path):
    write_files(tmp_path, PROJECT)
    result = python("-m", "pytest", "--scopeguard-guard=shop", cwd=tmp_path)
    assert re.search(BOTH_LINES, result.stdout), result.stdout
