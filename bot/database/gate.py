"""The one way in to the user's database."""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from bot.database.catalog.catalog import Catalog, Schema
from bot.database.catalog.masks import mentions
from bot.database.config import Exposure, Limits
from bot.database.dialects.interface.grants import advise
from bot.database.effects import Action, Preview, Receipt, Verdict
from bot.database.errors import Refused
from bot.database.pool import Connections
from bot.database.reading.reader import Reader
from bot.database.schema import Column, Table, TableName
from bot.database.sql import parsing
from bot.database.values import Result
from bot.database.vetting import Vetter
from bot.i18n import _

if TYPE_CHECKING:
    from bot.database.changes.writer import Writer

NAMES_KEPT_SECONDS = 1.0


class Gate:
    """Thread-safe. Any method may raise Refused or Unavailable."""

    def __init__(
        self,
        url: str,
        write_url: str | None = None,
        *,
        exposure: Exposure = Exposure(),  # noqa: B008
        limits: Limits = Limits(),  # noqa: B008
    ) -> None:
        self._connections = connections = Connections(url, write_url, limits)
        self._dialect = dialect = connections.dialect
        self._parts = _Parts(connections, exposure)
        self.identity = hashlib.sha256(dialect.address(connections.url).encode()).hexdigest()[:32]
        self.label = dialect.label(connections.url)
        self.dialect_advice = dialect.advice

    def expose(self, exposure: Exposure) -> None:
        """Every call from now on goes by this exposure."""
        self._parts = _Parts(self._connections, exposure)

    def check(self) -> None:
        """At start-up: both logins work, on one database, and the reader can be kept to reads."""
        connections, dialect = self._connections, self._dialect
        dialect.check_url(connections.url)
        with connections.reading() as reader:
            dialect.check_reader(reader)
            fingerprint = dialect.fingerprint(reader)
        if connections.write_url == connections.url:
            return
        dialect.check_url(connections.write_url)
        with connections.writing() as writer, connections.explaining(()):
            pairs = zip(fingerprint, dialect.fingerprint(writer), strict=True)
            if any(one != other and one is not None for one, other in pairs):
                raise Refused(_("The write login is for another database than the read login."))

    def grants(self) -> list[str]:
        """Advice on logins with too much or too little."""
        connections, writer = self._connections, None
        with connections.reading() as connection:
            reader = self._dialect.privileges(connection)
        if connections.write_url != connections.url:
            with connections.writing() as connection, connections.explaining(()):
                writer = self._dialect.privileges(connection)
        return advise(reader, writer) if reader else []

    def table_names(self) -> tuple[str, ...]:
        """The labels of all visible tables and views: the same object until they change."""
        parts = self._parts
        if time.monotonic() >= parts.names_expire:
            with self._connections.reading() as connection:
                names = parts.catalog.at(connection).names()
            if names != parts.names:
                parts.names = names
            parts.names_expire = time.monotonic() + NAMES_KEPT_SECONDS
        return parts.names

    def describe(self, names: Sequence[str]) -> list[Table]:
        """Visible tables by label, in any letter case. Unknown names are left out."""
        with self._connections.reading() as connection:
            schema = self._parts.catalog.at(connection)
            found = {table.id: table for name in names for table in _labelled(schema, name)}
            return [_without_hidden(schema, table) for table in found.values()]

    def resolve(self, name: str) -> list[Table]:
        """What a name in the policy matches, hidden tables too."""
        with self._connections.reading() as connection:
            return self._parts.catalog.at(connection).matching(name)

    def quote(self, identifier: str) -> str:
        return self._dialect.quote(identifier)

    def literal(self, text: str) -> str:
        return self._dialect.literal(text)

    def sql_name(self, table: Table) -> str:
        bare = table.label == table.id.name
        return self._dialect.sql_name(TableName(None, table.id.name) if bare else table.id)

    def straighten(self, text: str) -> str:
        """Makes curly quotes plain where they delimit a literal, and never inside a proper one."""
        return self._dialect.lexicon.straighten(text)

    def action_of(self, text: str) -> Action | None:
        """The kind of statement that typed text is, if it passes vetting as it stands."""
        try:
            if not parsing.claimed_action(self._dialect, text):
                return None
            with self._connections.reading() as connection:
                return self._parts.vetter.vet(self._parts.catalog.at(connection), text).action
        except Refused:
            return None

    def split(self, script: str) -> list[tuple[Action | None, str]]:
        """A script's statements as typed, each with the kind that it claims to be."""
        return parsing.split(self._dialect, script)

    def read(self, sql: str) -> Result:
        return self._parts.reader.read(sql)

    def export(self, sql: str, out: TextIO) -> tuple[int, bool]:
        """Streams a read as CSV. Returns the rows written, and whether a limit cut them."""
        return self._parts.reader.export(sql, out)

    def preview(
        self, statements: Sequence[str], action: Action | None = None, observed: bytes | None = None
    ) -> Preview:
        return self._parts.writer.preview(statements, action, observed)

    def preview_undo(self, images: bytes) -> Preview:
        return self._parts.writer.preview_undo(images)

    def preview_again(self, plan: bytes, observed: bytes | None) -> Preview:
        return self._parts.writer.preview_again(plan, observed)

    def export_preview(self, plan: bytes, out: TextIO) -> int:
        return self._parts.writer.export_preview(plan, out)

    def apply(self, plan: bytes, save: Callable[[Receipt], bool]) -> Receipt:
        return self._parts.writer.apply(plan, save)

    def settle(self, images: bytes, age_seconds: float) -> Verdict:
        return self._parts.writer.settle(images, age_seconds)

    def close(self) -> None:
        self._connections.close()


class _Parts:
    """All that depends on one exposure, so that it can be replaced in one step."""

    def __init__(self, connections: Connections, exposure: Exposure) -> None:
        self._connections = connections
        self.catalog = Catalog(connections.dialect, exposure)
        self.vetter = Vetter(connections.dialect, exposure)
        self.reader = Reader(connections, self.catalog, self.vetter)
        self.names: tuple[str, ...] = ()
        self.names_expire = 0.0  # on the monotonic clock

    @cached_property
    def writer(self) -> "Writer":
        from bot.database.changes.writer import Writer

        return Writer(self._connections, self.catalog, self.vetter)


def _labelled(schema: Schema, name: str) -> list[Table]:
    tables = schema.matching(name.strip()) or schema.matching(re.sub(r'["`\[\]]', "", name))
    visible = [table for table in tables if not table.hidden]
    return [table for table in visible if table.label == name] or visible


def _without_values(column: Column) -> Column:
    kind = column.type.partition("(")[0] if column.choices else column.type  # enum('a', 'b')
    return replace(column, type=kind, default=None, choices=(), expression=None)


def _without_hidden(schema: Schema, table: Table) -> Table:
    masked = [column.name for column in table.columns if column.masked]
    return replace(
        table,
        columns=tuple(_without_values(c) if c.masked else c for c in table.columns),
        checks=tuple(sql for sql in table.checks if not any(mentions(sql, n) for n in masked)),
        foreign_keys=tuple(key for key in table.foreign_keys if not schema.hidden(key.parent)),
        referenced_by=tuple(key for key in table.referenced_by if not schema.hidden(key.child)),
        view=None if table.view is None else "",  # its SQL may name what is not exposed
    )
