"""Imports orders from CSV files into SQLite, with a cleanup that fails.

A bad row aborts an import and leaves a file in the staging folder, so removing that folder fails
too. Under plain `with`, the caller would get an `OSError` about a folder, and its
`except BadRow` would not run. With `scoped`, the bad row stays the error, every other cleanup
still runs, and `suppressed` has the rest of the story.
"""

import csv
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scopeguard import affine, scoped, suppressed

DELIVERIES = {
    "monday.csv": "item,quantity\nbolt,40\nnut,25\n",
    "tuesday.csv": "item,quantity\nwasher,10\nbolt,a dozen\n",
    "wednesday.csv": "item,quantity\nnut,5\n",
}


class BadRow(ValueError):
    pass


@affine("remove")
class StagingFolder:
    """Holds a file while it is imported. It must be empty by the end."""

    def __init__(self, path: Path) -> None:
        path.mkdir()
        self.path = path

    def remove(self) -> None:
        self.path.rmdir()


@affine
def transaction(database: sqlite3.Connection) -> Iterator[sqlite3.Cursor]:
    try:
        yield database.cursor()
    except BaseException:
        database.rollback()
        raise
    database.commit()


def insert_orders(cursor: sqlite3.Cursor, path: Path) -> None:
    with scoped(open(path, newline="")) as file:
        for line, row in enumerate(csv.DictReader(file), start=2):
            if not row["quantity"].isdecimal():
                raise BadRow(f"line {line}: {row['quantity']!r} is not a quantity")
            cursor.execute("INSERT INTO orders VALUES (:item, :quantity)", row)


def import_delivery(database: sqlite3.Connection, delivery: Path) -> None:
    """Imports all of a file's rows, or none."""
    with (
        scoped(transaction(database)) as cursor,
        scoped(StagingFolder(delivery.with_suffix(".staging"))) as staging,
    ):
        claimed = Path(shutil.move(delivery, staging.path))
        insert_orders(cursor, claimed)
        claimed.unlink()


def import_all(database: sqlite3.Connection, inbox: Path) -> None:
    for delivery in sorted(inbox.glob("*.csv")):
        try:
            import_delivery(database, delivery)
        except BadRow as error:
            print(f"{delivery.name}: rolled back, {error}")
            for failure in suppressed(error):
                print(f"  and a cleanup failed: {type(failure).__name__}")
        else:
            print(f"{delivery.name}: imported")


def main() -> None:
    with (
        scoped(tempfile.TemporaryDirectory()) as folder,
        scoped(sqlite3.connect(Path(folder, "orders.db")), sqlite3.Connection.close) as database,
    ):
        for name, text in DELIVERIES.items():
            Path(folder, name).write_text(text)
        database.execute("CREATE TABLE orders (item TEXT, quantity INTEGER)")
        import_all(database, Path(folder))
        totals = database.execute("SELECT item, sum(quantity) FROM orders GROUP BY 1 ORDER BY 1")
        print("in stock:", dict(totals))


if __name__ == "__main__":
    main()
