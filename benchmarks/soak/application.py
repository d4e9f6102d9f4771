"""The soak's tables, and an application that takes back every change as soon as it sees it.

The rows then look untouched, so only the application's ledger tells how often a change ran.
"""

import threading
from collections import Counter
from contextlib import closing

from tests.support.databases import Database

_GENERATED_KEY = {
    "sqlite": "INTEGER PRIMARY KEY AUTOINCREMENT",
    "postgresql": "serial PRIMARY KEY",
    "mysql": "int AUTO_INCREMENT PRIMARY KEY",
}
_CHANGES = (
    "UPDATE counters SET n = n + 1 WHERE id = {}",
    "INSERT INTO visits (job) VALUES ({})",  # no key
    "INSERT INTO refunds (job) VALUES ({})",  # a generated key
    "DELETE FROM holds WHERE id = {}",
    "UPDATE logged SET n = n + 1 WHERE id = {}",  # a history trigger
)


def change_sql(number: int) -> str:
    return _CHANGES[number % len(_CHANGES)].format(number)


class Application:
    def __init__(self, database: Database, changes: int) -> None:
        self.ledger: Counter[int] = Counter()  # by change, the commits that it has taken back
        self._database = database
        self._numbers = range(changes)
        rows = ", ".join(f"({number}, 0)" for number in self._numbers)
        for name in ("counters", "holds", "logged"):
            database.run(
                f"CREATE TABLE {name} (id int PRIMARY KEY, n int NOT NULL)",
                f"INSERT INTO {name} VALUES {rows}",
            )
        database.run(
            "CREATE TABLE visits (job int)",
            f"CREATE TABLE refunds (id {_GENERATED_KEY[database.engine]}, job int)",
            "CREATE TABLE history (job int, n int)",
        )
        database.add_trigger("AFTER UPDATE", "logged", "INSERT INTO history VALUES (NEW.id, NEW.n)")

    def run(self, stop: threading.Event) -> None:
        """Ends with a whole pass that began after `stop` was set."""
        with closing(self._database.connect()) as connection:
            while True:
                is_last = stop.wait(0.02)
                try:
                    self._take_back(connection.cursor())
                except connection.OperationalError as error:
                    if "lock" not in str(error).lower():  # a deadlock, or a lock's timeout
                        raise
                else:
                    if is_last:
                        return

    def _take_back(self, cursor) -> None:
        """Each write is a transaction of its own, and enters the ledger once it has committed."""

        def column(query: str) -> list[int]:
            cursor.execute(query)
            return [value for (value,) in cursor.fetchall()]

        def write(number: int, sql: str) -> None:
            cursor.execute(sql)
            self.ledger[number] += cursor.rowcount

        for name in ("counters", "logged"):
            for number in column(f"SELECT id FROM {name} WHERE n > 0"):
                write(number, f"UPDATE {name} SET n = n - 1 WHERE id = {number}")
        for name in ("visits", "refunds"):
            for number in column(f"SELECT DISTINCT job FROM {name}"):
                write(number, f"DELETE FROM {name} WHERE job = {number}")
        for number in set(self._numbers).difference(column("SELECT id FROM holds")):
            write(number, f"INSERT INTO holds VALUES ({number}, 0)")
