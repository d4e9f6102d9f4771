"""The policy as its file stands now, so that a deny rule or a mask needs no restart."""

import time
from functools import lru_cache
from pathlib import Path

from bot.approvals.policy.model import Policy
from bot.database.errors import Refused
from bot.database.gate import Gate
from bot.i18n import _
from bot.settings.checks import with_settings
from bot.settings.policy_file import BadPolicy, fit_to_database, parse_policy, policy_text
from bot.settings.variables import Settings

# How long the text must stay unchanged before it is used. A file that is being saved is empty for a
# moment, and an empty policy hides nothing.
_SAVING_SECONDS = 0.25


class PolicyReloader:
    def __init__(self, file: Path, settings: Settings, gate: Gate) -> None:
        self._file, self._settings, self._gate = file, settings, gate
        self._text = policy_text(file)
        self._loaded = lru_cache(maxsize=1)(self._load)
        self._loaded(self._text)  # loads it now, while the database is known to be reachable

    def __call__(self) -> Policy:
        try:
            if (text := policy_text(self._file)) != self._text:
                self._text = self._once_saved(text)
            return self._loaded(self._text)
        except BadPolicy as error:
            # The details stay out: they may name a hidden table, and this goes to the asker.
            words = _("No change can run until the policy file is fixed. Run `ordergate doctor`.")
            raise Refused(words) from error

    def _once_saved(self, text: str) -> str:
        while True:
            time.sleep(_SAVING_SECONDS)
            if (again := policy_text(self._file)) == text:
                return text
            text = again

    def _load(self, text: str) -> Policy:
        policy = with_settings(parse_policy(text), self._settings)
        return fit_to_database(policy, self._gate.resolve)
