"""Asks a gate whether one statement passes vetting, without running or previewing it."""

from bot.database.errors import Refused
from bot.database.gate import Gate


class VettingGate(Gate):
    def action_of(self, text):
        """The kind of statement that `text` is, or None if it does not pass vetting."""
        parts, sql = self._parts, self._dialect.lexicon.straighten(text)
        try:
            with self._connections.reading() as connection:
                return parts.vetter.vet(parts.catalog.at(connection), sql).action
        except Refused:
            return None
