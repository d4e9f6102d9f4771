"""The gate's configuration: its limits, and which parts of the database the bot may see."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Bounds on the size and duration of reads and changes."""

    max_rows: int = 10_000  # of one change, cascades included
    max_image_bytes: int = 100_000_000
    max_sql_bytes: int = 256_000
    max_export_rows: int = 1_000_000
    statement_timeout: float = 30.0  # seconds
    lock_timeout: float = 5.0


@dataclass(frozen=True)
class Exposure:
    """The tables, columns and functions that the policy allows, named as the policy names them."""

    hide: tuple[str, ...] = ()  # "table" or "schema.table"
    expose: tuple[str, ...] | None = None  # None: everything that is not hidden
    mask: tuple[str, ...] = ()  # "table.column" or "schema.table.column"
    unmask: tuple[str, ...] = ()  # columns that their name alone would mask
    functions: tuple[str, ...] = ()  # the user's own functions that statements may call
    ruled: tuple[str, ...] = ()  # the tables that rules name
    reserved_schemas: tuple[str, ...] = ("ordergate", "ordergate_jobs")  # our store on PostgreSQL
    filtered: tuple[str, ...] = ()  # tables whose row security is meant to narrow what is read

    @property
    def masks_digest(self) -> str:
        """Identifies what is hidden and masked, so that results stored under others stand out."""
        lists = (self.hide, self.expose or (), self.mask, self.unmask)
        names = [sorted({name.lower() for name in names}) for names in lists]
        return hashlib.sha256(ascii(names).encode()).hexdigest()[:12]
