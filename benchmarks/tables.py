"""Tables of any size, filled by the database itself."""

from tests.support.databases import Database

FIRST_ID = 1001

# Each column's declaration, and its value in row n.
ORDERS = {
    "id INTEGER PRIMARY KEY": f"n + {FIRST_ID - 1}",
    "customer VARCHAR(40) NOT NULL": "CASE n % 3 WHEN 0 THEN '林大華' WHEN 1 THEN '王小明'"
    " ELSE '陳美麗' END",
    "amount INTEGER NOT NULL": "100 + n * 37 % 4000",
    "status VARCHAR(20) NOT NULL": "'Pending'",
}

_NUMBERS = {
    "sqlite": "(WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {0})"
    " SELECT n FROM s) s",
    "postgresql": "generate_series(1, {0}) s(n)",
    "mysql": "(SELECT seq AS n FROM seq_1_to_{0}) s",
}


def text(database: Database, prefix: str) -> str:
    """An expression for text that differs in every row."""
    return f"'{prefix}' || n" if database.engine == "sqlite" else f"concat('{prefix}', n)"


def detailed_orders(database: Database) -> dict[str, str]:
    return ORDERS | {
        "tax DECIMAL(10, 2) NOT NULL": "n % 9973 / 100.0",
        "note VARCHAR(80)": f"CASE WHEN n % 4 > 0 THEN {text(database, 'Leave at door ')} END",
        "placed_on DATE NOT NULL": "'2026-03-09'",
    }


def fill(database: Database, name: str, columns: dict[str, str], rows: int, *more: str) -> None:
    """`more` are the table's constraints."""
    numbers = _NUMBERS[database.engine].format(rows)
    database.run(
        f"CREATE TABLE {name} ({', '.join([*columns, *more])})",
        f"INSERT INTO {name} SELECT {', '.join(columns.values())} FROM {numbers}",
        f"ANALYZE TABLE {name}" if database.engine == "mysql" else f"ANALYZE {name}",
    )


def add_tables(database: Database, count: int) -> None:
    """Empty ones, of which every tenth refers to the one before it."""
    database.run("BEGIN")
    for number in range(count):
        key = f", FOREIGN KEY (other) REFERENCES t{number - 1} (id)" if number % 10 == 9 else ""
        columns = "id INTEGER PRIMARY KEY, other INTEGER, name VARCHAR(40), made DATE"
        database.run(f"CREATE TABLE t{number} ({columns}{key})")
        if number % 100 == 99:
            database.run("COMMIT", "BEGIN")
    database.run("COMMIT")


def add_triggered(database: Database) -> None:
    """Three like tables: `plain`, `stamped` by a trigger, and `logged` by one into `history`."""
    columns = "id INTEGER PRIMARY KEY, status VARCHAR(20) NOT NULL, updated_at TIMESTAMP NULL"
    for name in ("plain", "stamped", "logged"):
        database.run(f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES (1, '', NULL)")
    database.run("CREATE TABLE history (id INTEGER, status VARCHAR(20))")
    for event, row in (("INSERT", "NEW"), ("UPDATE", "NEW"), ("DELETE", "OLD")):
        log = f"INSERT INTO history VALUES ({row}.id, {row}.status)"
        database.add_trigger(f"AFTER {event}", "logged", log)
    stamp = {
        "sqlite": ("AFTER", "UPDATE stamped SET updated_at = CURRENT_TIMESTAMP WHERE id = NEW.id"),
        "postgresql": ("BEFORE", "NEW.updated_at := now()"),
        "mysql": ("BEFORE", "SET NEW.updated_at = now()"),
    }
    when, body = stamp[database.engine]
    database.add_trigger(f"{when} UPDATE", "stamped", body)
