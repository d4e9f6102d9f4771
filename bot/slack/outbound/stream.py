"""Streams one reply of the model while Slack allows it, and always ends with the whole text."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bot.slack.api import NoAnswer, Rejected, Throttled
from bot.slack.outbound.poster import Poster, metadata
from bot.slack.views.message import Message
from bot.slack.views.prose import streamable
from bot.store.posts import Place, Post

_LONGEST = 8_000  # what one finished message holds; Slack's own cap on a stream is higher
_BETWEEN_APPENDS = 0.4
_STREAMED = "streamed"  # in place of a digest


class ReplyStream:
    def __init__(self, poster: Poster, key: str, place: Place, reader: dict[str, str]) -> None:
        self._poster = poster
        self._key = key
        self._place = place
        self._reader = reader
        self._post: Post | None = None
        self._sent = ""
        self._sent_at = 0.0
        self._streaming = True

    def draft(self, text_so_far: str) -> None:
        if not self._streaming or time.monotonic() - self._sent_at < _BETWEEN_APPENDS:
            return
        safe = streamable(text_so_far)
        if len(safe) > _LONGEST or not safe.startswith(self._sent):
            self._streaming = False
        elif safe[len(self._sent) :].strip():
            self._streaming = (
                self._continue("chat.appendStream", safe) if self._post else self._start(safe)
            )
            self._sent, self._sent_at = safe, time.monotonic()

    def finish(self, message: Message, markdown: str | None = None) -> None:
        post = self._post or self._poster.reserve([self._key], self._place)[0]
        if post.message is None and not post.untried:
            post = self._adopt_lost_stream(self._poster.retry(lambda: self._poster.recover(post)))
        if post.message is None:
            self._poster.send(post, message)
        elif post.digest is None and not self._end_with(post, message, markdown):
            self._poster.post(f"{self._key} whole", self._place, message)

    def abandon(self) -> None:
        if self._post and self._post.message:
            self._poster.api.try_call("chat.stopStream", **self._address(self._post.message))

    def _start(self, text: str) -> bool:
        post = self._post = self._poster.reserve([self._key], self._place)[0]
        if not post.untried:
            return False
        if not post.behind:
            self._poster.check_still_owned()
            where = {"channel": self._place.channel, "thread_ts": self._place.thread}
            try:
                started = self._poster.api.call(
                    "chat.startStream", markdown_text=text, **where, **self._reader
                )
            except NoAnswer:
                self._post = replace(post, untried=False)
                return False
            except (Rejected, Throttled):
                pass
            else:
                self._poster.posts.update(self._key, message=started["ts"])
                self._post = replace(post, message=started["ts"])
                return True
        # No stream started, so release the reservation, or later posts would wait for the model.
        self._poster.posts.release(self._key)
        self._post = None
        return False

    def _continue(self, method: str, text: str, **more: Any) -> bool:
        assert self._post and self._post.message
        self._poster.check_still_owned()
        rest, address = text[len(self._sent) :] or None, self._address(self._post.message)
        return bool(self._poster.api.try_call(method, markdown_text=rest, **address, **more))

    def _end_with(self, post: Post, message: Message, markdown: str | None) -> bool:
        assert post.message
        if (
            markdown
            and self._can_stream_as_written(markdown)
            and self._continue("chat.stopStream", markdown, metadata=metadata(self._key))
        ):
            self._poster.posts.update(self._key, digest=_STREAMED)
            return True
        self._stop(post.message)
        return self._poster.update(post, message)

    def _can_stream_as_written(self, markdown: str) -> bool:
        """Whether the stream can end as it is. Text that could make a link needs a rewrite."""
        intact = self._streaming and bool(self._sent) and markdown.startswith(self._sent)
        return intact and len(markdown) <= _LONGEST and streamable(markdown) == markdown

    def _adopt_lost_stream(self, post: Post) -> Post:
        """Finds and stops a stream whose start was never confirmed, and records it as the post.

        A stream has no metadata until it ends. A message without any is known to be a stream if
        Slack agrees to stop it.
        """
        if post.message is not None:
            return post
        untagged = self._poster.retry(
            lambda: self._poster.find(post, lambda m: not m.get("metadata") and not m.get("files"))
        )
        if untagged and self._stop(untagged):
            self._poster.posts.update(self._key, message=untagged)
            return replace(post, message=untagged)
        return post

    def _stop(self, message: str) -> bool:
        with suppress(Rejected):
            address = self._address(message)
            self._poster.retry(lambda: self._poster.api.call("chat.stopStream", **address))
            return True
        return False

    def _address(self, message: str) -> dict[str, str]:
        return {"channel": self._place.channel, "ts": message}
