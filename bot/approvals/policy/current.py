"""The policy as it stands now, since its file may change while the bot runs."""

import threading
from collections.abc import Callable
from contextlib import suppress

from bot.approvals.policy.model import Policy
from bot.database.errors import Refused, Unavailable
from bot.database.gate import Gate


class CurrentPolicy:
    """Reloads the policy on each call, and updates the gate's hidden tables and masks to match."""

    def __init__(
        self, gate: Gate, policy: Policy, reload: Callable[[], Policy] | None = None
    ) -> None:
        self._gate = gate
        self._policy = policy
        self._reload = reload
        self._reloading = threading.Lock()

    def require(self) -> Policy:
        """The current policy. Raises while it cannot be read, so that no change runs."""
        if self._reload:
            with self._reloading:
                policy = self._reload()
                if policy.exposure != self._policy.exposure:
                    self._gate.expose(policy.exposure)
                self._policy = policy
        return self._policy

    def latest(self) -> Policy:
        """The current policy or, while that cannot be read, the last one that could."""
        with suppress(Refused, Unavailable):
            self.require()
        return self._policy
