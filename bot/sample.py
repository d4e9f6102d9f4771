"""The sample database: five orders to try things on."""

import sqlite3
from contextlib import closing
from pathlib import Path

_SCRIPT = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS Orders (
    Id INTEGER PRIMARY KEY,
    Customer TEXT NOT NULL,
    Amount NUMERIC NOT NULL,
    Status TEXT NOT NULL DEFAULT 'Pending'
        CHECK (Status IN ('Pending', 'Paid', 'Shipped', 'Cancelled'))
);
INSERT OR IGNORE INTO Orders VALUES
    (1001, '王小明', 1200, 'Paid'),
    (1002, '陳美麗', 850, 'Pending'),
    (1003, '林大華', 3200, 'Cancelled'),
    (1004, '張志強', 560, 'Shipped'),
    (1005, '李雅婷', 1500, 'Cancelled');
COMMIT;
"""


def ensure_sample(file: Path) -> None:
    """Creates the sample database if it is missing. An existing one keeps its changes."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(file)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
            connection.executescript(_SCRIPT)
