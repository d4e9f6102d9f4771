"""Which parts of the database exist for the bot. Names are as the policy's author wrote them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    max_rows: int = 10_000  # of one change, cascades included
    max_image_bytes: int = 100_000_000
    max_sql_bytes: int = 256_000
    max_export_rows: int = 1_000_000
    statement_timeout: float = 30.0  # seconds
    lock_timeout: float = 5.0


@dataclass(frozen=True)
class Exposure:
    hide: tuple[str, ...] = ()  # "table" or "schema.table"
    expose: tuple[str, ...] | None = None  # None: everything that is not hidden
    mask: tuple[str, ...] = ()  # "table.column" or "schema.table.column"
    unmask: tuple[str, ...] = ()  # columns that their name alone would mask
    functions: tuple[str, ...] = ()  # the user's own functions that statements may call
    reserved_schemas: tuple[str, ...] = ("ordergate", "ordergate_jobs")  # our store on PostgreSQL
