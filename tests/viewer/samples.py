"""Programs for the viewer to show."""

from tests.modes import dedent

FILLER = "".join(f"filler_{number} = {number}\n" for number in range(20))

READER = dedent("""
    from scopeguard import scoped

    def first_line(path):
        with scoped(open(path)) as file:
            line = file.readline()
        return line
""")

# A scope on line 4, twenty lines that do not change, and a guarded loop on line 29.
TWO_SITES = (
    READER.replace("import scoped", "import LockedList, scoped")
    + FILLER
    + dedent("""
        def total(numbers: LockedList[int]):
            result = 0
            for number in numbers:
                result += number
            return result
    """)
)

# `locals()` leaves no room for temporaries, so neither scope is lowered. Line 7's is in a loop.
UNLOWERED = dedent("""
    from scopeguard import scoped

    def report(paths):
        with scoped(open("head")) as head:
            print(head.read())
        for path in paths:
            with scoped(open(path)) as file:
                print(file.read(), locals())
""")

ESCAPE = READER.replace("line = file.readline()\n    return line", "return file")

PLAIN_ESCAPE = "def load(path):\n    with open(path) as file:\n        return file\n"

PLAIN_LOOP = "def show(items):\n    for item in items:\n        print(item)\n"

# Line 5 is fused, a call stops line 6, and line 8 gets generated code in front of it.
FUSED = dedent("""
    from scopeguard import region

    @region
    def step(a, b, force):
        c = a * b + a * a
        d = c * 2 + force(a) * b
        for _ in range(3):
            a[1:] += b[1:] * 2 - c[:-1]
        return d
""")


def with_body(*lines):
    """`READER`, with more lines inside its scope."""
    return READER.replace("    return line", "".join(f"        {line}\n" for line in lines))
