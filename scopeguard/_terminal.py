"""Text for a terminal, on which users' text stays text."""

import sys

_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROLS if chr(code) != "\t"}


def printable(line: str) -> str:
    """One line, with control and direction characters spelled out."""
    return line.translate(_ESCAPES).encode(errors="backslashreplace").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say(lines: list[str]) -> None:
    """Write beside a user's program, which may have replaced or closed its streams."""
    for stream, text in ((sys.stdout, ""), (sys.__stderr__, "\n".join([*lines, ""]))):
        try:
            if lines and stream:
                stream.write(text)
                stream.flush()
        except (OSError, ValueError, AttributeError):
            pass
