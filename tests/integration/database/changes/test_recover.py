"""After a crash between saving the images and hearing COMMIT's answer."""

import json
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest
from sqlalchemy import make_url

from bot.database.config import Limits
from bot.database.effects import Verdict
from bot.database.errors import InDoubt, Overtaken, Unavailable
from bot.database.gate import Gate
from tests.support.writing import apply

COUNT = "UPDATE orders SET amount = amount + 1 WHERE id = 1002"
CHANGES = [
    [COUNT],
    ["INSERT INTO page_views VALUES ('/cart', 3)"],
    ["UPDATE page_views SET hits = hits + 1 WHERE hits > 0"],
    ["INSERT INTO payments VALUES (3, 1002, 1)"],
    ["DELETE FROM orders WHERE status = 'Cancelled'"],
    ["DELETE FROM payments WHERE id = 1", "INSERT INTO payments VALUES (1, 1002, 1)"],
]


def saved_but_rolled_back(gate, preview):
    saved = []
    with pytest.raises(Overtaken):
        gate.apply(preview.plan, saved.append)
    return saved[0].images


@pytest.mark.parametrize("statements", CHANGES, ids="; ".join)
def test_each_kind_of_change_is_judged_rightly(shop, statements):
    gate = shop.gate()
    preview = gate.preview(statements)
    assert gate.settle(saved_but_rolled_back(gate, preview), 1) is Verdict.ROLLED_BACK
    assert gate.settle(apply(gate, preview).images, 1) is Verdict.COMMITTED


def test_mixed_or_old_evidence(shop):
    gate = shop.gate()
    expected = Verdict.COMMITTED if shop.engine == "postgresql" else Verdict.UNKNOWN
    images = apply(gate, gate.preview([COUNT])).images
    shop.run("UPDATE orders SET note = 'unrelated' WHERE id = 1002")
    assert gate.settle(images, 1) is Verdict.COMMITTED
    assert gate.settle(images, 3600) is expected
    shop.run(COUNT)
    assert gate.settle(images, 1) is expected
    images = apply(gate, gate.preview(CHANGES[3])).images
    shop.run("UPDATE payments SET amount = 2 WHERE id = 3")
    assert gate.settle(images, 1) is expected


@pytest.mark.parametrize("statements", [CHANGES[0], CHANGES[1], CHANGES[3]])
def test_no_verdict_while_the_saver_may_still_commit(shop, statements):
    gate = shop.gate(limits=Limits(lock_timeout=0.1))

    def save(receipt):
        with pytest.raises(Unavailable):
            gate.settle(receipt.images, 1)
        return True

    gate.apply(gate.preview(statements).plan, save)


class CommitCutter(ExitStack):
    """A loopback proxy to the test's own server that hangs up at the first COMMIT."""

    def __init__(self, port, deliver):
        super().__init__()
        self._target, self._deliver = ("127.0.0.1", port), deliver
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while client := self.enter_context(self._listener.accept()[0]):
                server = self.enter_context(socket.create_connection(self._target))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if data.rstrip(b"\0").endswith((b"\x03COMMIT", b"\x0bCOMMIT")):
                    source.shutdown(socket.SHUT_RDWR)
                    sink.sendall(data if self._deliver else b"")
                    time.sleep(0.1)
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.mark.engines("postgresql", "mysql")
@pytest.mark.parametrize("delivered", [True, False])
def test_connection_drops_during_commit(shop, delivered):
    url, saved = make_url(shop.url), []
    with CommitCutter(url.port, delivered) as proxy:
        through = url.set(port=proxy.port).render_as_string(hide_password=False)
        with closing(Gate(through)) as gate, pytest.raises(InDoubt):
            gate.apply(gate.preview([COUNT]).plan, lambda receipt: not saved.append(receipt))
        verdict, deadline = None, time.monotonic() + 10
        while verdict is None and time.monotonic() < deadline:
            with suppress(Unavailable):
                verdict = shop.gate().settle(saved[0].images, 1)
    assert verdict is (Verdict.COMMITTED if delivered else Verdict.ROLLED_BACK)
    assert shop.rows("SELECT amount FROM orders WHERE id = 1002") == [(850 + delivered,)]


@pytest.mark.engines("postgresql")
def test_after_a_restart_a_transaction_id_may_be_anothers(shop):
    gate = shop.gate()
    preview = gate.preview([COUNT])
    lost = json.loads(saved_but_rolled_back(gate, preview))
    ((committed,),) = shop.rows("SELECT pg_current_xact_id()::text")

    def verdict(number):
        images = lost | {"transaction": [number, "an earlier life"]}
        return gate.settle(json.dumps(images).encode(), 1)

    assert verdict(str(int(committed) + 10**6)) is Verdict.ROLLED_BACK
    assert verdict(committed) is Verdict.UNKNOWN
    apply(gate, preview)
    assert verdict(committed) is Verdict.COMMITTED
