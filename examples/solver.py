"""A Sudoku solver that backtracks on the trail.

Each square is a `Cell` of the digits that it may still take. A guess strikes digits out all over
the board, and leaving `trail.scope()` puts every one back. So the solver copies no board, and has
no code to undo anything.
"""

import sys

from scopeguard import trail

Board = list[trail.Cell[str]]

PUZZLE = "278.......5...6......4..1......439.......76.37.69............783.7......92...5..."


class Contradiction(Exception):
    """A square has no digit left."""


def see_each_other(one: int, other: int) -> bool:
    (row, column), (other_row, other_column) = divmod(one, 9), divmod(other, 9)
    same_box = (row // 3, column // 3) == (other_row // 3, other_column // 3)
    return one != other and (row == other_row or column == other_column or same_box)


PEERS = [[other for other in range(81) if see_each_other(one, other)] for one in range(81)]


def place(board: Board, square: int, digit: str) -> None:
    """Fills a square, and then every square which that leaves with one digit."""
    if digit not in board[square].value:
        raise Contradiction
    board[square].value = digit
    for peer in PEERS[square]:
        if digit in board[peer].value:
            left = board[peer].value = board[peer].value.replace(digit, "")
            if not left:
                raise Contradiction
            if len(left) == 1:
                place(board, peer, left)


def solutions(board: Board, limit: int) -> list[str]:
    """Up to `limit` ways to finish the board, which is left as it was found."""
    undecided = [square for square, cell in enumerate(board) if len(cell.value) > 1]
    if not undecided:
        return ["".join(cell.value for cell in board)]
    square = min(undecided, key=lambda square: len(board[square].value))
    found: list[str] = []
    for digit in board[square].value:
        try:
            with trail.scope():
                place(board, square, digit)
                found += solutions(board, limit - len(found))
        except Contradiction:
            continue
        if len(found) == limit:
            break
    return found


def solve(puzzle: str) -> list[str]:
    """No solution, the only one, or the first two."""
    board = [trail.Cell("123456789") for _ in range(81)]
    try:
        for square, given in enumerate(puzzle):
            if given != ".":
                place(board, square, given)
    except Contradiction:
        return []
    return solutions(board, limit=2)


def main(puzzle: str = PUZZLE) -> None:
    if len(puzzle) != 81 or not set(puzzle) <= set(".123456789"):
        sys.exit("a puzzle is 81 characters, each a digit from 1 to 9 or a dot")
    found = solve(puzzle)
    if found:
        for start in range(0, 81, 9):
            print(*found[0][start : start + 9])
    print(("no solution", "the only solution", "one of several solutions")[len(found)])


if __name__ == "__main__":
    main(*sys.argv[1:2])
