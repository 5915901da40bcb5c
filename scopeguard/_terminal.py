"""Keeps users' text as text on a terminal."""

_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROLS if chr(code) != "\t"}


def printable(line: str) -> str:
    """One line, with control and direction characters spelled out."""
    return line.translate(_ESCAPES).encode(errors="backslashreplace").decode()
