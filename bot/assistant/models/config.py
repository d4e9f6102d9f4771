"""Which model to call. It does not import the SDK, which is slow and often not needed."""

from dataclasses import dataclass, field
from typing import Literal

Provider = Literal["openai", "azure", "deepseek", "compatible"]
Api = Literal["responses", "chat"]

NO_KEY = "none"  # local servers ask for no key, but the SDK wants one


@dataclass(frozen=True)
class ModelConfig:
    provider: Provider
    api: Api
    base_url: str
    api_key: str = field(repr=False)
    model: str
    effort: str | None = None
    timeout: float = 60  # seconds of silence that end a call
