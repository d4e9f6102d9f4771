"""Database URLs as people paste them, turned into the ones that SQLAlchemy takes."""

from pathlib import Path

from sqlalchemy.engine import URL, make_url
from sqlalchemy.exc import ArgumentError

from bot.i18n import _

_ENGINES = ("sqlite", "postgresql", "mysql", "mssql")
_OTHER_NAMES = {"postgres": "postgresql", "mariadb": "mysql", "sqlserver": "mssql"}


def orders_url(text: str) -> str:
    url = _parse(text)
    file = sqlite_file(url)
    if file and not file.is_file():
        raise ValueError(_("There is no SQLite file at {path}.").format(path=file))
    return url.render_as_string(hide_password=False)


def state_url(text: str) -> str:
    url = _parse(text)
    if url.get_backend_name() not in ("sqlite", "postgresql"):
        raise ValueError(_("The store needs a SQLite or PostgreSQL URL."))
    return url.render_as_string(hide_password=False)


def sqlite_url(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def sqlite_file(url: str | URL) -> Path | None:
    url = make_url(url)
    if url.get_backend_name() != "sqlite":
        return None
    name = url.database or ""
    return Path(name.removeprefix("file:") if "uri" in url.query else name).resolve()


def same_sqlite_file(one: str, other: str) -> bool:
    first, second = sqlite_file(one), sqlite_file(other)
    if first is None or second is None:
        return False
    return first == second or (first.exists() and second.exists() and first.samefile(second))


def _parse(text: str) -> URL:
    """Parses the URL and drops its driver, since the gate and the store choose their own."""
    engine = text.partition("://")[0].partition("+")[0].lower()
    engine = _OTHER_NAMES.get(engine, engine)
    try:
        url = make_url(text).set(drivername=engine)
    except (ArgumentError, ValueError):
        url = None
    if url is None or engine not in _ENGINES:
        message = _(
            "Write a URL such as postgresql://user:password@host/shop, mysql://…, mssql://… "
            "or sqlite:///path/to/shop.db."
        )
        raise ValueError(message)
    # Otherwise the rest of the password would be taken for the host, and shown in errors.
    if engine != "sqlite" and "@" in f"{url.host}{url.database}":
        raise ValueError(_("In a password, write @ as %40 and / as %2F."))
    return _with_file(url) if engine == "sqlite" else url


def _with_file(url: URL) -> URL:
    if url.host or not url.database or ":memory:" in url.database:
        raise ValueError(_("Name a file: sqlite:///relative.db or sqlite:////absolute/path.db."))
    return url.set(database=str(Path(url.database).expanduser()))
