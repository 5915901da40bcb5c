"""Generated code of every kind works in a finalizer, however late Python runs it."""

import textwrap

import pytest

from tests.modes import dedent, run_program

# Each takes all that it needs from `self`, as a careful finalizer does.
BODIES = {
    "scope": """
        with scoped(self.Resource(), self.Resource.close):
            self.say("done")
    """,
    "failing scope": """
        try:
            with scoped(self.Resource(), lambda resource: 1 / 0):
                raise self.Error
        except self.Error:
            self.say("done")
    """,
    "owner": """
        resource = own(self.Resource())
        self.say("done")
    """,
    "region": """
        with region():
            self.say("done")
    """,
    "guard": """
        items: LockedList = self.locked
        for item in items:
            self.say(item)
    """,
    "watch": """
        for item in self.items:
            self.items[0] = item
            self.seen.append(item)
            self.say(item)
    """,
    "caught change": """
        try:
            for item in self.pair:
                self.pair.remove(item)
        except self.Error:
            self.say("done")
    """,
    "view": """
        with self.table().write() as rows:
            for index in (0, 1):
                rows[index].x += 1
        self.say("done")
    """,
}

# Who holds the object decides when it dies. Python wipes the modules that something keeps alive,
# the youngest first.
KEPT = "sys.kept = [*sys.modules.values()]"
HOLDERS = {
    "its own module": f"journal = Journal()\n{KEPT}",
    "an older module": f"os.journal = Journal()\n{KEPT}",
    "a cycle": "journal = Journal()\njournal.itself = journal",
}

PROGRAM = """
    import dataclasses, os, sys
    from scopeguard import LockedList, guarded, own, region, scoped, soa

    @dataclasses.dataclass
    class Point:
        x: float

    @guarded
    class Journal:
        Error = RuntimeError

        class Resource:
            def close(self):
                pass

        def __init__(self):
            self.items, self.pair, self.seen = ["done"], [1, 2], []
            self.locked = LockedList(["done"])
            {set_up}

        def say(self, text, write=os.write):
            write(1, text.encode())

        def flush(self):
    {body}

        def __del__(self):
            self.flush()
"""


def program_for(kind, holder):
    body = textwrap.indent(dedent(BODIES[kind]), " " * 8)
    set_up = "self.table = lambda table=soa.allocate(Point, 2): table" if kind == "view" else ""
    return dedent(PROGRAM).format(body=body, set_up=set_up) + HOLDERS[holder] + "\n"


@pytest.mark.slow
@pytest.mark.parametrize("kind", BODIES)
@pytest.mark.parametrize(
    ("way", "holder"),
    [
        ("hooked", "its own module"),
        ("hooked", "a cycle"),
        ("rewritten", "an older module"),
        ("run", "its own module"),
    ],
)
def test_a_late_finalizer(tmp_path, way, kind, holder):
    result = run_program(tmp_path, way, program_for(kind, holder))
    assert (result.stdout, result.stderr) == ("done", "")
