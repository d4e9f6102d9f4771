"""Finds the part of a URL by which a proxy chooses among the databases behind one address."""

import re

from sqlalchemy import URL

# By the end of the host's name: the part of the user's name that picks the database. Other hosts
# are left alone, since a dot in a user's name usually means nothing.
_TENANT_IN_USER = {
    ".pooler.supabase.com": r"\.([^.]+)$",  # role.project
    ".pg.psdb.cloud": r"\.([^.|]+)(?:\|.*)?$",  # PlanetScale Postgres: role.branch
    ".horizon.psdb.cloud": r"\.([^.|]+)(?:\|.*)?$",
    ".psdb.cloud": r"(.+)",  # PlanetScale MySQL: each user belongs to one branch
    ".tidbcloud.com": r"^([^.]+)\.",  # cluster.user
    "db.prisma.io": r"(.+)",
}
# In `options`: Neon's endpoint or project, Supavisor's reference, CockroachDB's cluster.
_TENANT_IN_OPTIONS = re.compile(r"(?:^|\s)(?:--)?(?:endpoint|project|reference|cluster)[=:](\S+)")
_TENANT_IN_PASSWORD = re.compile(r"^(?:endpoint|project)=(ep-[\w-]+)[;$]")  # Neon


def tenant_of(url: URL, host: str) -> str | None:
    """Returns the name of the tenant that the URL asks for, unless its host already says it."""
    user = str(url.query.get("user") or url.username or "")
    pattern = next((p for end, p in _TENANT_IN_USER.items() if host.endswith(end)), None)
    found = (
        (pattern and re.search(pattern, user))
        or _TENANT_IN_OPTIONS.search(" ".join(url.normalized_query.get("options", ())))
        or _TENANT_IN_PASSWORD.search(url.password or "")
    )
    if not found or host.partition(".")[0] in (found[1], f"{found[1]}-pooler"):
        return None
    return found[1]
