"""Saves and loads what a released version left behind, in `tests/cases/releases/VERSION/ENGINE/`.

| File | Holds |
|---|---|
| `store.sql` | A dump of the release's store, jobs included |
| `orders.sql` | A dump of the orders database at the same moment |
| `policy.toml` | The policy that it ran with |
| `fakes.json` | The fake Slack's messages, what the fake model had issued, and each thread's name |

`scripts/record_release.py` writes them. The SQL in this module is for the release's tables: it
runs before the current code has opened, and so migrated, the store.
"""

import hashlib
import json
import re
import subprocess
import time
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import make_url

from tests.support.databases import CASES, server_program
from tests.support.fake_slack import Posted

RELEASES = CASES / "releases"
# The longest duration that the settings take. Nothing recorded expires or is pruned by itself.
CENTURY = "36500d"
KEEP_EVERYTHING = {f"ORDERGATE_KEEP_{what}": CENTURY for what in ("SESSIONS", "IMAGES", "JOBS")}

_MESSAGE_FIELDS = ("channel", "ts", "user", "text", "thread_ts", "blocks", "metadata", "markdown")
_STOPPED_FOR = 60  # seconds, as the loaded store has it


def save(folder, site, store, threads, terminal_change):
    """`threads` gives each thread's first message by name. The bot must be stopped."""
    folder.mkdir(parents=True, exist_ok=True)
    messages = [asdict(message) for message in site.slack.messages.values()]
    fakes = {
        "stopped_at": time.time(),
        "terminal_change": terminal_change,
        "threads": {name: [ask.channel, ask.ts] for name, ask in threads.items()},
        "messages": [{name: each[name] for name in _MESSAGE_FIELDS} for each in messages],
        "issued_by_model": site.model.issued,
        "events": site.command.events(),
    }
    files = {
        "store.sql": _dump(store),
        "orders.sql": _dump(site.database),
        "policy.toml": (site.command.folder / "policy.toml").read_text("utf-8"),
        "fakes.json": _one_item_a_line(fakes),
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")


class Recording:
    """Loads a recording into a deployment that has not started, and into its empty databases.

    Besides what `bring_forward` is asked for, three things differ from the dump. None of them is
    in the audit trail:

    - `changes.database`, which binds a change to the path or address of the orders database.
    - `received_at` of the stored jobs, since a click is good for 15 minutes only.
    - `replicas.beat_at`, so that the killed process counts as dead whatever today's date is.
    """

    def __init__(self, folder, site, store):
        fakes = json.loads((folder / "fakes.json").read_text("utf-8"))
        self.site, self.store = site, store
        self.events, self.terminal_change = fakes["events"], fakes["terminal_change"]
        _restore(site.database, folder / "orders.sql")
        _restore(store, folder / "store.sql")
        site.command.policy((folder / "policy.toml").read_text("utf-8"))
        site.model.issued.update(fakes["issued_by_model"])
        for message in fakes["messages"]:
            site.slack.restore(Posted(**message))
        self.threads = {name: site.slack.messages[*at] for name, at in fakes["threads"].items()}
        if store.engine == "postgresql":
            store.run("SET search_path = ordergate, ordergate_jobs")
        self.audit_rows = self.read_audit_rows()
        store.run(f"UPDATE changes SET database = '{identity(site.database)}'")
        self._shift_jobs(time.time() - _STOPPED_FOR - fakes["stopped_at"])

    def card(self, thread):
        """For a thread in which the card is the first thing that the bot posted."""
        return self.site.slack.bot_messages(self.threads[thread])[0]

    def read_audit_rows(self):
        columns = "number, at, person, change, tables, body, hash"
        return self.store.rows(f"SELECT {columns} FROM audit_events ORDER BY number")

    def bring_forward(self, thread, *, expires_in):
        """Leaves the thread's pending card so many seconds, and makes its timer due now."""
        number = self.card(thread).buttons["approve"]["value"]
        [(body,)] = self.store.rows(f"SELECT body FROM changes WHERE id = {number}")
        expiry = datetime.fromtimestamp(time.time() + expires_in, UTC).isoformat()
        old = json.loads(body)["expires_at"]
        self.store.run(
            f"UPDATE changes SET body = replace(body, '{old}', '{expiry}'),"
            f" due_at = {time.time() - 1} WHERE id = {number}"
        )

    def _shift_jobs(self, seconds):
        self.store.run(f"UPDATE replicas SET beat_at = beat_at + {seconds}")
        stored = "".join(
            inputs for (inputs,) in self.store.rows("SELECT inputs FROM workflow_input")
        )
        for old in set(re.findall(r'received_at\\":([\d.]+)', stored)):
            new = float(old) + seconds
            self.store.run(
                f"UPDATE workflow_input SET inputs = replace(inputs, '\":{old},', '\":{new},')"
            )


def identity(database):
    """The release's name for an orders database. Stored changes depend on it staying the same."""
    url = make_url(database.url)
    if database.engine == "sqlite":
        address = Path(url.database).resolve().as_uri()
    else:
        address = f"postgresql://{url.host}:{url.port}/{url.database}"
    return hashlib.sha256(address.encode()).hexdigest()[:32]


def _dump(database):
    if database.engine == "sqlite":
        with closing(database.connect()) as connection:
            return "\n".join(connection.iterdump()) + "\n"
    url = make_url(database.url).set(drivername="postgresql").render_as_string()
    command = [server_program("pg_dump"), "--inserts", "--no-owner", "--no-privileges", url]
    dump = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    # Comments, psql's own commands, and settings that another server version may not know.
    noise = r"^(--.*|\\(un)?restrict .*|SET \w+_timeout = 0;|)\n"
    return re.sub(noise, "", dump, flags=re.MULTILINE)


def _restore(database, file):
    with closing(database.connect()) as connection:
        if database.engine == "sqlite":
            connection.execute("PRAGMA foreign_keys = OFF")  # the dump's tables are in name order
            connection.executescript(file.read_text("utf-8"))
        else:
            connection.execute(file.read_text("utf-8"))


def _one_item_a_line(parts):
    def written(value):
        if not isinstance(value, list):
            return json.dumps(value, ensure_ascii=False)
        return "[\n" + ",\n".join(json.dumps(item, ensure_ascii=False) for item in value) + "\n]"

    return "{\n" + ",\n".join(f'"{name}": {written(v)}' for name, v in parts.items()) + "\n}\n"
