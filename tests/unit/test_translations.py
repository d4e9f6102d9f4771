"""The catalogs are complete and current, and every message in the code can reach them."""

import ast
import re
from collections import Counter
from string import Formatter

import pytest
from babel.messages.catalog import Catalog

from bot.doctor.sample_blocks import sample_views
from bot.i18n import _, ngettext, speaking
from scripts import update_locales as locales

each_locale = pytest.mark.parametrize("locale", locales.TRANSLATED)

# What a person types or looks for: commands, options, variables, keys, SQL keywords and [y/n].
VERBATIM = re.compile(r"`[^`]+`|\[y/n\]|--[a-z]+|\b[A-Z]{2,}\b|\b[A-Za-z]+(?:_[A-Za-z]+)+\b")


@pytest.fixture(scope="module")
def source():
    return locales.extracted()


def pairs(locale):
    """Each translation with its English, which for a plural is the plural form."""
    for message in filter(lambda m: m.id, locales.stored(locale)):
        if message.pluralizable:
            yield from ((message.id[1], form) for form in message.string)
        else:
            yield message.id, message.string


def fields(template):
    return Counter(part[1:] for part in Formatter().parse(template) if part[1] is not None)


def unreachable(node, at_import=True):
    """The lines of calls that extraction cannot read, or that run before a locale is chosen."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) in locales.KEYWORDS:
        texts = node.args[:2]
        if at_import or not texts or not all(isinstance(text, ast.Constant) for text in texts):
            yield node.lineno
    at_import |= isinstance(node, ast.JoinedStr)  # Babel does not see into every f-string
    deferred = []
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        deferred = node.body if isinstance(node.body, list) else [node.body]
    for child in ast.iter_child_nodes(node):
        yield from unreachable(child, at_import and child not in deferred)


@each_locale
def test_the_catalog_has_exactly_the_messages_of_the_code(locale, source):
    catalog = locales.stored(locale)
    mismatched = {m.id for m in source} ^ {m.id for m in catalog}
    assert not mismatched, "Run scripts/update_locales.py."
    assert not catalog.obsolete


@each_locale
def test_every_message_is_translated(locale):
    catalog = locales.stored(locale)
    assert [m.id for m in locales.untranslated(catalog)] == []
    assert [m.id for m in catalog if m.id and m.fuzzy] == []


@each_locale
def test_a_translation_keeps_the_fields_and_their_formats(locale):
    assert [english for english, text in pairs(locale) if fields(english) != fields(text)] == []


@each_locale
def test_a_translation_keeps_what_people_type(locale):
    lost = [
        (word, text)
        for english, text in pairs(locale)
        for word in VERBATIM.findall(english)
        if word not in text
    ]
    assert lost == []


@each_locale
def test_no_modal_title_or_button_is_clipped(locale):
    with speaking(locale):
        views = sample_views()
    labels = [view[part]["text"] for view in views for part in {"title", "submit"} & set(view)]
    assert labels
    assert not any(label.endswith("…") for label in labels)


@pytest.mark.parametrize(
    ("locale", "approve", "rows"), [("zh_TW", "核准", "筆"), ("zh_CN", "批准", "行")]
)
def test_the_catalog_is_loaded_with_its_one_plural_form(locale, approve, rows):
    with speaking(locale):
        assert _("Approve") == approve
        forms = {ngettext("{count:,} row", "{count:,} rows", count) for count in (0, 1, 2)}
    assert forms == {"{count:,} " + rows}


def test_an_update_keeps_translations_and_drops_the_fuzzy_and_the_obsolete():
    old, code = Catalog("zh_TW"), Catalog()
    old.add("Edit", "編輯")
    old.add("Undo", "撤回", flags=["fuzzy"])
    old.add("Gone", "消失")
    for text in ("Undo", "Edit", ("row", "rows")):
        code.add(text, locations=[("bot/card.py", 7)])
    assert locales.written(locales.updated(old, code)).split("\n\n")[1:] == [
        '#: bot/card.py\nmsgid "Edit"\nmsgstr "編輯"',
        '#: bot/card.py\nmsgid "Undo"\nmsgstr ""',
        '#: bot/card.py\nmsgid "row"\nmsgid_plural "rows"\nmsgstr[0] ""\n',
    ]


def test_every_message_is_a_literal_that_is_translated_when_it_is_used():
    found = [
        f"{path}:{line}"
        for path in locales.PACKAGE.rglob("*.py")
        for line in unreachable(ast.parse(path.read_text(encoding="utf-8")))
    ]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        "WORDS = _('Edit')",
        "class Card: words = _('Edit')",
        "def show(words=_('Edit')): pass",
        "def show(words): return _(words)",
        "def show(id): return _(f'Change {id}')",
        "def show(rows): return ngettext('row', rows, 2)",
    ],
)
def test_an_unreachable_message_is_noticed(code):
    assert list(unreachable(ast.parse(code))) == [1]
