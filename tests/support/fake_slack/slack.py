"""The fake's interface for tests: start it, point a bot at it, and wait for what the bot shows.

A `match` is a string that the plain text must hold, or a predicate. A `thread` is any message
in it, or a channel's id for the messages outside threads.
"""

import threading
import time
from collections import defaultdict

from tests.support.fake_slack.actions import Actions
from tests.support.fake_slack.delivery import SignedHttp, SocketMode
from tests.support.fake_slack.faults import Faults
from tests.support.fake_slack.web_api import WebApi
from tests.support.fake_slack.workspace import (
    APP_TOKEN,
    BOT,
    BOT_TOKEN,
    CHANNEL,
    DBA,
    REQUESTER,
    SECOND_DBA,
    SIGNING_SECRET,
)


class FakeSlack(Actions):
    """Starts with one channel of REQUESTER, COLLEAGUE, DBA and SECOND_DBA, and DBA_GROUP."""

    timeout = 20

    def __init__(self):
        super().__init__()
        self.calls = defaultdict(list)  # by method
        self.faults = Faults()
        self.transport = self.sockets = SocketMode(self)
        self._web = WebApi(self)
        self.url = f"http://127.0.0.1:{self._web.server_address[1]}"
        self.api_url = f"{self.url}/api/"
        threading.Thread(target=self._web.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, error_type, error, traceback):
        self.close()
        if error is None:
            self.assert_clean()

    def close(self):
        self.faults.clear()
        self.sockets.close()
        self._web.shutdown()
        self._web.server_close()

    def assert_clean(self):
        assert not self.violations, "Slack's rules were broken:\n" + "\n".join(self.violations[:20])

    def environ(self):
        """Settings for a bot in a process of its own, in either mode."""
        return {
            "SLACK_API_URL": self.api_url,
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_SIGNING_SECRET": SIGNING_SECRET,
            "ORDERGATE_CHANNELS": CHANNEL,
            "ORDERGATE_APPROVERS": f"{DBA},{SECOND_DBA}",
            "no_proxy": "127.0.0.1",
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], ""),
        }

    def deliver_to(self, *urls, secret=SIGNING_SECRET):
        """From now on by signed HTTP, to these /slack/events URLs in turn."""
        self.transport = SignedHttp(urls, secret)

    def bot_messages(self, thread, match=""):
        if isinstance(thread, str):
            messages = self.channels[thread].roots
        else:
            messages = self.threads[thread.channel, thread.root]
        return _matching([message for message in list(messages) if message.user == BOT], match)

    def files(self, thread, match=""):
        place = (thread, None) if isinstance(thread, str) else (thread.channel, thread.root)
        return _matching(self.shared_files[place], match)

    def transcript(self, thread):
        return "\n---\n".join(message.plain for message in self.bot_messages(thread))

    def wait_for(self, thread, match="", *, after=None, nth=1, timeout=None):
        """The bot's nth finished message that matches, counting from the message `after`."""

        def found():
            messages = self.bot_messages(thread, match)
            done = [m for m in messages if not m.stream and (after is None or m.ts > after.ts)]
            return done[nth - 1] if len(done) >= nth else None

        return self.wait_until(found, lambda: f"{match!r} in:\n{self.transcript(thread)}", timeout)

    def wait_for_card(self, thread, match="", **which):
        """A card that waits for a decision."""

        def is_pending_card(message):
            return "reject" in message.buttons and _matching([message], match)

        return self.wait_for(thread, is_pending_card, **which)

    def wait_for_update(self, message, match, *, timeout=None):
        """Until this very message, or view, matches."""
        return self._wait_for_last(lambda: [message], match, "update", timeout)

    def wait_for_ephemeral(self, user, match="", *, timeout=None):
        return self._wait_for_last(lambda: self.ephemerals[user], match, "ephemeral", timeout)

    def wait_for_file(self, thread, match="", *, timeout=None):
        return self._wait_for_last(lambda: self.files(thread), match, "file", timeout)

    def wait_for_modal(self, user=DBA, match="", *, timeout=None):
        """Their newest modal, if it is still open."""

        def modals():
            return [modal for modal in self.modals[user][-1:] if modal.open]

        return self._wait_for_last(modals, match, "modal", timeout)

    def wait_for_home(self, user=REQUESTER, match="", *, timeout=None):
        def homes():
            return filter(None, [self.homes.get(user)])

        return self._wait_for_last(homes, match, "Home", timeout)

    def wait_until_connected(self, count=1, *, timeout=None):
        self.wait_until(lambda: len(self.sockets.connections) >= count, "a socket", timeout)

    def wait_until(self, condition, what="a condition", timeout=None):
        """Polls, and returns the condition's first true value."""
        deadline, pause = time.monotonic() + (timeout or self.timeout), 0.002
        while not (value := condition()):
            if time.monotonic() > deadline:
                broken = "".join(f"\nViolation: {each}" for each in self.violations[:20])
                raise AssertionError(f"Timed out on {what() if callable(what) else what}{broken}")
            time.sleep(pause)
            pause = min(pause * 1.5, 0.025)
        return value

    def _wait_for_last(self, candidates, match, kind, timeout):
        def what():
            return f"{kind} with {match!r} among {[item.plain for item in candidates()]}"

        return self.wait_until(lambda: _matching(candidates(), match), what, timeout)[-1]


def _matching(items, match):
    if callable(match):
        return [item for item in list(items) if match(item)]
    return [item for item in list(items) if not match or match in item.plain]
