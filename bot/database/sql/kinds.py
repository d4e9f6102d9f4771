"""Refuses the kinds of statement that cannot run, and says what to write in their place."""

from bot.database.effects import Action
from bot.database.errors import Refused
from bot.i18n import _


def not_supported(word: str) -> Refused:
    """The error for a statement that starts with this word, which is in lower case."""
    only = _("Only queries, and statements that write rows, can be run here.")
    return Refused(f"{only} {_advice(word)}".strip())


def wrong_kind(found: Action, wanted: Action) -> Refused:
    words = _("This statement is of the kind {found}, but only {wanted} is taken here.")
    return Refused(words.format(found=found.upper(), wanted=wanted.upper()))


def _advice(word: str) -> str:
    match word:
        case "replace":
            return _("In place of REPLACE, write an upsert or a MERGE.")
        case "truncate":
            return _("In place of TRUNCATE, write a DELETE with a WHERE.")
        case "create" | "alter" | "drop" | "rename" | "grant" | "revoke" | "comment":
            return _(
                "Change tables and grants with your migration tool. A script may CREATE TEMPORARY "
                "TABLE, with a list of columns or AS SELECT."
            )
        case "do" | "declare" | "begin" | "if":
            return _(
                "Write the statements one after another, as one script. On PostgreSQL, a script "
                "may hold a DO block in PL/pgSQL."
            )
        case "set" | "pragma" | "reset":
            return _(
                "A change runs with the database's own settings and checks. Write it to work "
                "under those, for example with each table's schema and each time's zone."
            )
        case "rollback":
            return _("A ROLLBACK can only end a script, which makes all of it a dry run.")
        case "analyze" | "vacuum" | "optimize" | "reindex" | "refresh":
            return _("Leave maintenance out, and run it yourself once the change is applied.")
        case "copy" | "load":
            return _("Write the rows as an INSERT with VALUES.")
    return ""
