"""The facade through which the rest of the bot reaches the user's database."""

import copy
import hashlib
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from bot.database.catalog.catalog import Catalog
from bot.database.catalog.own_labels import own_label
from bot.database.catalog.renames import RenameGuard
from bot.database.config import Exposure, Limits
from bot.database.dialects.interface.grants import advise
from bot.database.effects import Action, Packed, Precondition, Preview, Receipt, Value, Verdict
from bot.database.errors import Drifted, Refused, Unavailable
from bot.database.mentions import Mention, Mentions, Numbered
from bot.database.pool import Connections
from bot.database.reading.definitions import visible_outlines, visible_tables
from bot.database.reading.downloads import Contents, Output
from bot.database.reading.inspection import Inspection
from bot.database.reading.reader import Reader, Unmask
from bot.database.schema import Family, Table, TableName
from bot.database.sql import parameters, script
from bot.database.table_facts import FactsCache, TableFacts
from bot.database.values import Result
from bot.database.vetting import Vetter
from bot.i18n import _
from bot.shares import NoShare, Shares

if TYPE_CHECKING:
    from bot.database.changes.writer import Writer

NAMES_KEPT_SECONDS = 1.0
# Of the read pool's 24 connections. The rest are kept for the catalog and for approved changes.
_STATEMENTS_AT_ONCE, _STATEMENTS_PER_PERSON = 20, 4


class Gate:
    """Vets and runs SQL on one database.

    It is thread-safe. Any method may raise `Refused` or `Unavailable`. The URLs must have been
    checked and normalised by `bot.settings.urls`.
    """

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
        self._renames = RenameGuard()
        self._parts = _Parts(connections, exposure, self._renames)
        self._shares = Shares(_STATEMENTS_AT_ONCE, _STATEMENTS_PER_PERSON)
        self.identity = hashlib.sha256(dialect.address(connections.url).encode()).hexdigest()[:32]
        self.label = dialect.label(connections.url)
        self.dialect_advice = dialect.advice

    def expose(self, exposure: Exposure) -> None:
        """Replaces the exposure for all later calls."""
        self._parts = _Parts(self._connections, exposure, self._renames)

    def under(self, exposure: Exposure) -> "Gate":
        """Returns a gate on the same connections, to try a policy that is not yet in force."""
        other = copy.copy(self)
        other._parts = _Parts(self._connections, exposure, RenameGuard())
        return other

    @property
    def masks_digest(self) -> str:
        """Identifies what is hidden and masked now."""
        return self._parts.catalog.exposure.masks_digest

    def check(self) -> None:
        """Checks that both logins reach the same database, and that reads cannot write."""
        connections, dialect = self._connections, self._dialect
        dialect.check_url(connections.url)
        with connections.reading() as reader:
            dialect.check_reader(reader)
            fingerprint = dialect.fingerprint(reader)
        if connections.write_url == connections.url:
            return
        dialect.check_url(connections.write_url)
        with connections.as_write_login() as writer, connections.explaining(()):
            pairs = zip(fingerprint, dialect.fingerprint(writer), strict=True)
            if any(one != other and None not in (one, other) for one, other in pairs):
                raise Refused(_("The write login is for another database than the read login."))

    def check_writable(self) -> None:
        """Raises `Unavailable` if the write login reaches a read-only server, such as a standby."""
        with self._connections.writing():
            pass

    def grants(self) -> list[str]:
        """Returns advice on logins that have too many or too few privileges."""
        connections, writer = self._connections, None
        with connections.reading() as connection:
            reader = self._dialect.privileges(connection)
            wanted = self._parts.catalog.at(connection).wanted()
        if connections.write_url != connections.url:
            with connections.as_write_login() as connection, connections.explaining(()):
                writer = self._dialect.privileges(connection)
        return advise(reader, writer, wanted) if reader else []

    def table_names(self) -> tuple[str, ...]:
        """Returns the labels of visible tables and views, as the same object until they change."""
        parts = self._parts
        if time.monotonic() >= parts.names_expire:
            with self._connections.reading() as connection:
                names = parts.catalog.at(connection).names()
            if names != parts.names:
                parts.names = names
            parts.names_expire = time.monotonic() + NAMES_KEPT_SECONDS
        return parts.names

    def describe(self, names: Sequence[str]) -> list[Table]:
        """Looks up visible tables by label, in any letter case. Unknown names are left out."""
        with self._connections.reading() as connection:
            schema = self._parts.catalog.at(connection)
            found = {table.id: table for name in names for table in visible_tables(schema, name)}
            return list(found.values())

    def outlines(self) -> list[Table]:
        """Returns all visible tables but partitions, with no keys or masks, in a few queries."""
        with self._connections.reading() as connection:
            return visible_outlines(self._parts.catalog.at(connection))

    def partitions(self) -> dict[str, str]:
        """Maps the label of each visible partition to that of its whole table."""
        with self._connections.reading() as connection:
            return self._parts.catalog.at(connection).partitions()

    def facts(self, tables: Sequence[Table]) -> list[TableFacts]:
        """Returns the size, statuses and implied joins of each described table. They are cached."""
        return self._parts.facts.of(tables, self.table_names())

    def mentions(
        self, words: str, tables: Sequence[Table], numbered: Numbered | None
    ) -> list[Mention]:
        """Returns the rows of these tables that the words name, by a label or an order's number."""
        sizes = zip(tables, (facts.rows for facts in self.facts(tables)), strict=True)
        return self._parts.mentions.find(words, list(sizes), numbered)

    def time_zone(self) -> str:
        """Returns the zone of the database's clock."""
        return self._parts.facts.time_zone()

    def resolve(self, name: str) -> list[Table]:
        """Returns the tables that a name or pattern in the policy matches, hidden ones too."""
        with self._connections.reading() as connection:
            return self._parts.catalog.at(connection).meant_by(name)

    def families(self, groups: Sequence[Sequence[str]]) -> list[Family]:
        """Returns the present family of each group of names in the policy."""
        with self._connections.reading() as connection:
            return list(map(self._parts.catalog.at(connection).family_of, groups))

    def label_columns(self, table: Table) -> tuple[str, ...]:
        """Returns the table's own columns that would name its rows on a card."""
        with self._connections.reading() as connection:
            return own_label(self._parts.catalog.at(connection), table)

    def quote(self, identifier: str) -> str:
        return self._dialect.quote(identifier)

    def literal(self, text: str) -> str:
        return self._dialect.literal(text)

    def with_values(self, sql: str, values: Mapping[str, Value]) -> str:
        """Writes a literal in place of each `:name`."""
        return parameters.with_values(self._dialect, sql, values)

    def sql_name(self, table: Table) -> str:
        """Returns the table's quoted name, with its schema only if that is not the default."""
        bare = table.label == table.id.name
        return self._dialect.sql_name(TableName(None, table.id.name) if bare else table.id)

    def check_statements(self, statements: Sequence[str]) -> None:
        """Refuses a statement that may not run, or whose values do not fill its columns."""
        self._parts.writer.check_statements(statements)

    def check_condition(self, table: Table, condition: str) -> None:
        """Refuses a rule's `when` that cannot be tested on the table's rows."""
        self._parts.writer.check_condition(table, condition)

    def first_unmet(self, preconditions: Sequence[Precondition]) -> Precondition | None:
        return self._parts.writer.first_unmet(preconditions)

    def is_inspection(self, text: str) -> bool:
        """Whether `text` is a DESCRIBE, SHOW or EXPLAIN, and not words that start like one."""
        return self._parts.inspection.recognises(text)

    def accepts(self, statements: Sequence[str]) -> bool:
        """Whether there are statements, and all that a change would run pass vetting."""
        looks = partial(script.only_looks, self._dialect)
        working = [sql for sql in statements if not (sql in script.MARKS or looks(sql))]
        if working and all(map(self._parts.vetter.kind_of, working)):
            with suppress(Refused), self._connections.reading() as connection:
                return bool(self._parts.vetter.vet_all(self._parts.catalog.at(connection), working))
        return False

    def split(self, text: str) -> list[tuple[Action | None, str]]:
        """Returns the statements that do a script's work, each with the kind that it claims."""
        dialect, kind_of = self._dialect, self._parts.vetter.kind_of
        database, parts = self._connections.url.database or "", script.split(dialect, text, kind_of)
        statements = script.working_statements(dialect, parts, database, self._setting)
        found = [(kind_of(sql), sql) for sql in statements]
        writes = any(kind not in (Action.SELECT, None) for kind, _sql in found)
        return [(kind, sql) for kind, sql in found if writes or sql not in script.MARKS]

    def _setting(self, name: str) -> str | None:
        with self._connections.reading() as connection:
            return self._dialect.setting(connection, name)

    @contextmanager
    def share_of(self, person: str) -> Iterator[None]:
        """Holds one of a person's few places on the read pool, for SQL that they chose."""
        try:
            with self._shares.hold(person, self._connections.limits.statement_timeout):
                yield
        except NoShare:
            raise Unavailable(_("Too many queries are running at once. Try again soon.")) from None

    def read(self, sql: str) -> Result:
        """Runs a SELECT, DESCRIBE, SHOW or EXPLAIN, and returns its first rows, masked."""
        return self._parts.inspection.read(sql) or self._parts.reader.read(sql)

    def export(self, sql: str, out: Output, most: int | None = None) -> tuple[int, bool]:
        """Streams a whole read. Returns the rows written, and whether a limit cut them.

        A query stops after `most` rows, if that is below the gate's own limit.
        """
        parts = self._parts
        written = parts.inspection.export(sql, out) or parts.reader.export(sql, out, most)
        return written.rows, written.cut

    def export_unmasked(self, sql: str, out: Output, places: Container[int]) -> Contents:
        """Streams a whole read, with the policy's mask lifted from the columns at these places.

        The statement is vetted as any other, and secrets stay masked. Lifting needs an approval.
        """
        parts = self._parts
        unmask = Unmask(places, parts.reader_without_masks) if places else None
        return parts.inspection.export(sql, out) or parts.reader.export(sql, out, unmask=unmask)

    def preview(self, statements: Sequence[str], action: Action | None = None) -> Preview:
        """Forecasts a change without writing. All must be of the kind `action`, if given."""
        return self._parts.writer.preview(statements, action)

    def rehearse(self, plan: Packed) -> Preview:
        """Runs a change and rolls it back, to show its true rows. It needs someone's consent."""
        return self._parts.writer.rehearse(plan)

    def preview_undo(self, images: Packed) -> Preview:
        """Forecasts the change that reverses an applied one, given its receipt's images."""
        return self._parts.writer.preview_undo(images)

    def preview_again(self, plan: Packed, observed: Packed | None) -> Preview:
        """Previews a stale plan anew. `observed` comes from the `Drifted` of its apply."""
        return self._parts.writer.preview_again(plan, observed)

    def export_preview(self, plan: Packed, out: Output) -> int:
        """Writes every row of a plan, and returns their number."""
        return self._parts.writer.export_preview(plan, out)

    def apply(
        self,
        plan: Packed,
        save: Callable[[Receipt], bool],
        preconditions: Sequence[Precondition] = (),
    ) -> Receipt:
        """Runs an approved plan, and commits if it does what its preview showed.

        `save` is called just before COMMIT to store the receipt; if it returns False, the change is
        rolled back. Raises `Drifted`, `Failed`, `Overtaken` or `InDoubt`.
        """
        try:
            return self._parts.writer.apply(plan, save, preconditions)
        except Drifted:
            self._dialect.inspector.doubt()  # or the next preview may use the same old definition
            raise

    def settle(self, images: bytes, age_seconds: float) -> Verdict:
        """Finds out whether an apply whose COMMIT got no answer was committed."""
        return self._parts.writer.settle(images, age_seconds)

    def close(self) -> None:
        self._connections.close()


class _Parts:
    """Holds the objects that depend on the exposure, so that one assignment replaces them all."""

    def __init__(self, connections: Connections, exposure: Exposure, renames: RenameGuard) -> None:
        self._connections = connections
        self.catalog = Catalog(connections.dialect, exposure, renames)
        self.vetter = Vetter(connections.dialect, exposure)
        self.reader = Reader(connections, self.catalog, self.vetter)
        self.inspection = Inspection(connections, self.catalog, self.vetter)
        self.facts = FactsCache(connections, self.catalog)
        self.mentions = Mentions(connections, self.catalog)
        self.names: tuple[str, ...] = ()
        self.names_expire = 0.0  # on the monotonic clock

    @cached_property
    def reader_without_masks(self) -> Reader:
        dialect, exposure = self._connections.dialect, replace(self.catalog.exposure, mask=())
        return Reader(self._connections, Catalog(dialect, exposure, RenameGuard()), self.vetter)

    @cached_property
    def writer(self) -> "Writer":
        """The writer, imported at the first change to keep start-up fast."""
        from bot.database.changes.writer import Writer

        return Writer(self._connections, self.catalog, self.vetter)
