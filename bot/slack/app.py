"""Joins the listeners to Bolt, and the jobs to the flows that carry them out."""

import logging
import re
from dataclasses import dataclass

from slack_bolt import App

from bot.approvals.service import Desk
from bot.assistant.assistant import Assistant
from bot.slack.access import Access
from bot.slack.api import SlackApi
from bot.slack.config import SlackConfig
from bot.slack.handlers import tasks
from bot.slack.handlers.decisions import Decisions
from bot.slack.handlers.downloads import Errands
from bot.slack.handlers.turns import Turns
from bot.slack.inbound.clicks import ClickListener
from bot.slack.inbound.messages import MessageListener
from bot.slack.inbound.rate_limit import Allowance
from bot.slack.keeper import Keeper
from bot.slack.outbound.cards import Cards
from bot.slack.outbound.poster import Poster
from bot.slack.people import Directory, Workspace
from bot.store.jobs import Handler, Jobs
from bot.store.store import Store

_ANYTHING = re.compile(".*")


@dataclass(frozen=True)
class Bot:
    app: App
    handlers: dict[str, Handler]
    keeper: Keeper


def assemble(
    config: SlackConfig,
    api: SlackApi,
    workspace: Workspace,
    store: Store,
    jobs: Jobs,
    desk: Desk,
    assistant: Assistant,
) -> Bot:
    directory = Directory(api)
    access = Access(config, workspace, directory, desk)
    allowance = Allowance(config.requests_per_minute, config.max_queued)
    poster = Poster(api, workspace, store.posts, jobs)
    cards = Cards(config, workspace, directory, access, poster, desk, jobs)
    turns = Turns(workspace, directory, access, poster, cards, desk, assistant, jobs)
    decisions = Decisions(access, poster, cards, desk, jobs)
    errands = Errands(access, poster, cards, desk, jobs)
    keeper = Keeper(config, store, desk, jobs, allowance)
    handlers = tasks.handlers(
        {
            tasks.Answer: turns.answer,
            tasks.Hear: turns.hear,
            tasks.Explain: turns.explain,
            tasks.Decide: decisions.decide,
            tasks.Advance: decisions.advance,
            tasks.Whisper: errands.whisper,
            tasks.Download: errands.download,
            tasks.ShowHome: errands.show_home,
            tasks.Tidy: keeper.tidy,
        }
    )
    messages = MessageListener(
        workspace, config.channels, store.sessions, jobs, allowance, config.keep_jobs
    )
    app = _bolt_app(config, api, messages, ClickListener(api, access, desk, jobs))
    return Bot(app, handlers, keeper)


def _bolt_app(
    config: SlackConfig, api: SlackApi, messages: MessageListener, clicks: ClickListener
) -> App:
    # Bolt warns about its own conventions, such as a token that is also in the environment.
    logger = logging.getLogger("slack_bolt")
    logger.setLevel(logging.ERROR)
    app = App(
        name="ordergate",
        logger=logger,
        client=api.client,
        signing_secret=config.signing_secret,
        request_verification_enabled=config.port is not None,
        # The ack then waits for the listener, and so for the job to be stored.
        process_before_response=True,
    )
    app.event("message")(messages.on_message)
    app.event("app_mention")(messages.on_message)
    app.event("app_home_opened")(messages.on_home_opened)
    app.event(_ANYTHING)(lambda: None)
    app.action(_ANYTHING)(clicks.on_button)
    app.view(_ANYTHING)(clicks.on_submit)
    return app
