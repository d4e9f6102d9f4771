"""Checks T-SQL by its keywords, since a batch can hold several statements without semicolons."""

import re
from collections import Counter

from bot.database.dialects.interface.lexicon import top_level
from bot.database.errors import Refused
from bot.i18n import _

# All reserved, so a name spelled like one is in brackets and not in the outline.
_STATEMENTS = """
add alter backup begin break bulk checkpoint close commit continue create dbcc deallocate declare
deny drop exec execute goto grant if kill lineno merge open print raiserror readtext reconfigure
restore return revert revoke rollback save setuser shutdown trigger truncate updatetext use waitfor
while writetext openrowset openquery opendatasource openxml option
"""
_OTHER_STATEMENT = re.compile(rf"(?i)(?<![\w@#$])({'|'.join(_STATEMENTS.split())})(?![\w@#$])")
_WRITE_WORD = re.compile(r"(?i)(?<![\w@#$])(insert|update|delete|set)(?![\w@#$])")
_LOCK_HINT = re.compile(
    r"(?i)\b(updlock|xlock|tablockx?|holdlock|paglock|rowlock|serializable|repeatableread"
    r"|readcommittedlock|readpast)\b"
)
_RECURSION_HINT = re.compile(r"(?i)(?<![\w@#$])option\s*\(\s*maxrecursion\s+\d+\s*\)\Z")
# 1DELETE and 0xDELETE are a number and then whatever is left of the word.
_GLUED = re.compile(r"(?i)(?<![\w@#$])(?!(0x[\da-f]*|\d+(e[+-]?\d+)?)(?![\w@#$]))[\d$#@]|[{}]")


def check_text(sql: str, outline: str) -> None:
    """Refuses other statements, lock hints, variables, and TOP in a write."""
    if not _WRITE_WORD.search(outline):
        outline = _RECURSION_HINT.sub("", outline)
    if word := _OTHER_STATEMENT.search(outline) or _LOCK_HINT.search(outline):
        raise Refused(_("{word} cannot be used here.").format(word=word[0].upper()))
    if _GLUED.search(outline) or re.search(r"--[^\n]*\r(?!\n)", sql):
        raise Refused(
            _("Variables, temporary tables and words joined to numbers cannot be used here.")
        )
    if not _is_one_statement(outline):
        raise Refused(_("Send one statement at a time: this holds more than one."))
    if re.search(r"(?i)\b(update|delete|insert)\s+top\b", outline):
        raise Refused(_("TOP picks any rows here. Select them, then name their keys."))


def _is_one_statement(outline: str) -> bool:
    """Whether the statement keywords form a single SELECT, INSERT, UPDATE or DELETE."""
    writes = Counter(word.lower() for word in _WRITE_WORD.findall(outline))
    if writes.pop("set", 0) != writes["update"] or writes.total() > 1:
        return False
    pattern = r"\b(select|insert|update|delete|values|union|except|intersect)\b"
    words = " ".join(match[0].lower() for match in top_level(outline, pattern))
    query = r"(select)?( ?(union|except|intersect)( select)?)*"
    return bool(re.fullmatch(rf"update|delete|insert values|(insert ?)?{query}", words))
