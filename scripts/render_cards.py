"""Draws the product's own blocks as pictures, with slack-blocks-to-jsx in Chromium.

    python scripts/render_cards.py            # docs/images/card.png
    python scripts/render_cards.py FOLDER     # every kind of view, at desktop and phone widths

Needs npm and chromium on PATH. The pictures approximate Slack's client; they are not screenshots.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from bot.approvals.audit import Event, Kind
from bot.approvals.change import Approval, Outcome, Person, Requirement, State
from bot.database.effects import Action, Effect, RowChange, Side, Summary
from bot.database.values import MASK
from bot.doctor.sample_blocks import sample_change, sample_messages, sample_views
from bot.slack.views.audit_line import audit_line, card_link
from bot.slack.views.card import card
from bot.slack.views.home import home

PACKAGES = [
    "slack-blocks-to-jsx@1.1.1",
    "react@18",
    "react-dom@18",
    "esbuild@0.25",
    "playwright-core@1",
]
WIDTHS = {"desktop": 680, "phone": 390}
DBA, SECOND_DBA = Person("U0DBA", "dba"), Person("U0DBA2", "second-dba")
LINK = "https://example.slack.com/archives/C0ORDERS/p1"
DELETE = sample_change()
DELETE = replace(DELETE, requirement=replace(DELETE.requirement, may_rehearse=True))
LATER = DELETE.created_at + timedelta(minutes=4)


def update():
    rows = [((n, "Pending", None, MASK), (n, "Shipped", "now()", MASK)) for n in range(1002, 1006)]
    columns = ("id", "status", "shipped_at", "token")
    sample = tuple(RowChange(*row) for row in rows)
    effect = Effect("orders", Action.UPDATE, 1334, columns, columns[1:], sample)
    sql = "UPDATE orders\nSET status = 'Shipped', shipped_at = now(), token = NULL\nWHERE batch = 7"
    return replace(
        DELETE,
        id=43,
        request=replace(DELETE.request, words="batch 7 went out, mark it shipped", link=LINK),
        reason="Batch 7 has left the warehouse.",
        summary=Summary(
            (sql,),
            (effect,),
            side_effects=(
                Effect("order_history", Action.INSERT, 0, (), (), (), side=Side.TRIGGER),
            ),
            notes=("A trigger sets updated_at in these rows of orders.",),
        ),
        requirement=Requirement(2, (DBA.id, SECOND_DBA.id), "1,000 rows or more: 2 approvals"),
        approvals=(Approval(DBA, LATER),),
    )


def rehearsal():
    """A card before and after its rehearsal."""
    columns, sample = ("sku", "qty"), (RowChange(("TEA-1", 770), ("TEA-1", 772)),)
    restock = Effect("stock", Action.UPDATE, 1, columns, columns[1:], sample, side=Side.TRIGGER)
    forecast = replace(
        DELETE.summary,
        side_effects=(replace(restock, count=0, sample=()),),
        notes=("These triggers may change other rows, or cancel the write: restock.",),
        needs_rehearsal=True,
    )
    found = replace(DELETE.summary, side_effects=(restock,), rehearsed=True)
    return [card(replace(DELETE, summary=summary)) for summary in (forecast, found)]


def closed():
    ran = {"approvals": (Approval(DBA, LATER),)}
    endings = [
        (State.APPLIED, Outcome(LATER, undo_until=LATER + timedelta(days=30)), ran),
        (State.REJECTED, Outcome(LATER, DBA, "Keep them until the refunds are paid."), {}),
        (State.FAILED, Outcome(LATER, note="FOREIGN KEY constraint failed"), ran),
        (State.STALE, Outcome(LATER, note="orders: 1 more row matches.", successor=43), ran),
        (State.UNKNOWN, Outcome(LATER), ran),
        (State.SUPERSEDED, Outcome(LATER, DBA, successor=43), {}),
        (State.WITHDRAWN, Outcome(LATER, DELETE.request.person), {}),
        (State.EXPIRED, Outcome(LATER), {}),
    ]
    return [replace(DELETE, state=state, outcome=end, **more) for state, end, more in endings]


def trail():
    def line(kind, change, by=None, reason=None):
        event = Event(kind, LATER, by and by.id, reason=reason, hash="9f2c41d07be3a5")
        return audit_line(event, change)

    return [
        card_link(DELETE, "C0REVIEW", LINK),
        line(Kind.REMINDED, DELETE),
        line(Kind.APPROVED, update(), DBA),
        *(line(Kind(c.state), c, c.outcome.by, c.outcome.note) for c in closed()),
    ]


def scenes():
    messages = {
        "pending": [card(DELETE), card(update(), asked_elsewhere=True), card(update()).simpler],
        "rehearsal": rehearsal(),
        "closed": [card(change) for change in closed()],
        "trail": trail(),
        "answers": sample_messages()[1:],
    }
    views = {"home": [home([DELETE, update()], [], closed()[:4])], "modals": sample_views()[:3]}
    return {name: [drawable(m.blocks) for m in shown] for name, shown in messages.items()} | {
        name: [drawable(view["blocks"]) for view in shown] for name, shown in views.items()
    }


def drawable(blocks):
    """Works around the renderer, which has no data_table and takes `verbatim` as "no markup"."""

    def adapted(node):
        node.pop("verbatim", None)
        if node.get("type") == "raw_number":
            return {"type": "raw_text", "text": node["text"]}
        if node.get("type") == "data_table":
            return {"type": "table", "rows": node["rows"][: node["page_size"] + 1]}
        return node

    return json.loads(json.dumps(blocks), object_hook=adapted)


def draw(pictures):
    users = [{"id": p.id, "name": p.name} for p in (DELETE.request.person, DBA, SECOND_DBA)]
    job = json.dumps({"browser": shutil.which("chromium"), "users": users, "pictures": pictures})
    with tempfile.TemporaryDirectory() as folder:
        script = shutil.copy(Path(__file__).with_suffix(".mjs"), folder)
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *PACKAGES], check=True)
        subprocess.run(["node", script], cwd=folder, input=job, text=True, check=True)


def picture(path, width, messages):
    return {"path": str(path.resolve()), "width": width, "messages": messages}


if __name__ == "__main__":
    if len(sys.argv) > 1:
        draw(
            [
                picture(Path(sys.argv[1], f"{name}-{device}.png"), width, messages)
                for name, messages in scenes().items()
                for device, width in WIDTHS.items()
            ]
        )
    else:
        readme_card = Path(__file__).parents[1] / "docs/images/card.png"
        draw([picture(readme_card, WIDTHS["desktop"], [drawable(card(DELETE).blocks)])])
