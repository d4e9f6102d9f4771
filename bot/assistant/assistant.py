"""The conversation: what a message or a decision leads to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.approvals.assembly import Approvals
from bot.approvals.change import Change, Request, State
from bot.approvals.policy.current import CurrentPolicy
from bot.approvals.runbooks import Filled
from bot.assistant import help_text, small_talk, turn_input, typed_run, typed_sql
from bot.assistant.briefing import TrackRecord
from bot.assistant.context import Cited, Context
from bot.assistant.history import Turn, TurnEnd, TurnInput
from bot.assistant.loop import Loop, show_last_text
from bot.assistant.models.messages import Step
from bot.assistant.prompt import Prompts
from bot.assistant.session import Session, SessionCache
from bot.assistant.surface import Surface
from bot.assistant.tools import runbook_tools
from bot.assistant.tools.results import outcome_id
from bot.assistant.tools.runner import SqlRunner
from bot.assistant.typed_sql import TypedSql
from bot.database.errors import Refused, Unavailable
from bot.database.gate import Gate
from bot.i18n import _
from bot.store.sessions import Sessions

if TYPE_CHECKING:
    from bot.assistant.models.client import Model

MAX_MESSAGE_CHARACTERS = 50_000  # the longest message that the model is sent
_CITED_BESIDE_SQL = 4_000  # characters
_ALONE = Context()


class OnlySuggested(Exception):
    """The message holds SQL, but reads as talk about a pending card."""


class Assistant:
    """Answers messages and records outcomes. A turn that runs again resumes and repeats nothing.

    Calls for one conversation must come in order. They raise PositionTaken if another worker has
    taken over the turn.
    """

    def __init__(
        self,
        gate: Gate,
        policy: CurrentPolicy,
        approvals: Approvals,
        sessions: Sessions,
        model: "Model | None",
    ) -> None:
        self._gate = gate
        self._approvals = approvals
        self._sessions = SessionCache(sessions)
        self._prompts = Prompts(gate, policy, model) if model else None
        self._record = TrackRecord()

    def answer(self, request: Request, surface: Surface, context: Context = _ALONE) -> None:
        """Raises OnlySuggested if the message is SQL that its sender may not have meant to run."""
        with self._sessions.open(request.conversation) as session:
            if turn := session.find(request.id) or self._begin(session, request, surface, context):
                self._continue_turn(session, turn, request, surface, writes=True)

    def has_answered(self, conversation: str, request_id: str) -> bool:
        with self._sessions.open(conversation) as session:
            return bool((turn := session.find(request_id)) and turn.answered)

    def record_outcome(self, change: Change, surface: Surface, may_go_on: bool = True) -> None:
        """Tells the session of a closed change. The model may then go on for its requester."""
        turn_id = outcome_id(change)
        with self._sessions.open(change.request.conversation) as session:
            if change.state.open or any(turn_id in turn.outcomes for turn in session.turns):
                return
            follow_up = may_go_on and bool(self._prompts) and turn_input.wants_follow_up(change)
            digest = self._approvals.masks.digest()
            told = turn_input.of_outcome(self._approvals.masks.applied_to(change), follow_up)
            turn = session.find(turn_id) or session.begin(replace(told, masks=digest))
            writes = change.state is not State.REJECTED
            self._continue_turn(session, turn, change.request, surface, writes)

    def sql_in(self, words: str) -> str:
        """The SQL of a message that is meant to be SQL, without its code fence."""
        typed = typed_sql.sql_in(words, self._gate, has_model=False)
        return typed.script if typed else words

    def _begin(
        self, session: Session, request: Request, surface: Surface, context: Context
    ) -> Turn | None:
        """Starts the message's turn. Gives None if a notice, or silence, is its whole answer."""
        masks = self._approvals.masks.digest()
        try:
            if not (started := self._input(session, request, surface, context)):
                return None
        except (Refused, Unavailable) as error:
            surface.show_notice(f"{request.id}:notice", str(error))
            return None
        return session.begin(replace(started, masks=masks))

    def _input(
        self, session: Session, request: Request, surface: Surface, context: Context
    ) -> TurnInput | None:
        words, gate, has_model = request.words.strip(), self._gate, self._prompts is not None
        runbooks = self._approvals.runbooks
        if not context.attached:
            if context.addressed and help_text.asks_for_help(words):
                raise Refused(
                    help_text.help_text(gate, runbooks, has_model, request.person.in_terminal)
                )
            if not (has_model and context.addressed) and _asks_nothing(words, session, has_model):
                return None
        overheard = not context.addressed and _has_other_readers(session, request)
        if run := context.form or typed_run.run_in(words, runbooks, has_model or overheard):
            return self._run_typed(runbooks.fill(*run), session, request, surface, context)
        if typed := typed_sql.sql_in(words, gate, has_model):
            if not context.addressed and self._is_suggestion(typed, request, session):
                raise OnlySuggested
            return self._run_typed(typed, session, request, surface, context)
        if not self._prompts:
            if overheard:
                return None
            raise Refused(help_text.no_model_text(request.person.in_terminal))
        if len(words) + sum(len(c.quote.words) for c in context.attached) > MAX_MESSAGE_CHARACTERS:
            notice = _("That message is too long: the limit is {count} characters.")
            raise Refused(notice.format(count=MAX_MESSAGE_CHARACTERS))
        cited, mentions = self._cited(session, context), self._prompts.mentions(words)
        return turn_input.of_message(request, cited, overheard, mentions)

    def _cited(self, session: Session, context: Context) -> Sequence[Cited]:
        """Returns what came with a message. A new conversation also gets what went before it."""
        if session.turns or self._prompts is None:
            return context.attached
        earlier = context.earlier_messages()
        session.go_on_from(context.earlier_conversations())
        return (*earlier, *context.attached)

    def _is_suggestion(self, typed: TypedSql, request: Request, session: Session) -> bool:
        """Whether SQL stands under a pending card, with words around it or from someone else."""
        changes = map(self._approvals.queries.require, session.open_changes())
        authors = [change.authors for change in changes if change.state is State.PENDING]
        if typed.reason or not authors:
            return bool(authors)
        return typed.writes(self._gate) and not any(request.person.id in each for each in authors)

    def _run_typed(
        self,
        typed: TypedSql | Filled,
        session: Session,
        request: Request,
        surface: Surface,
        context: Context,
    ) -> TurnInput:
        runner = SqlRunner(self._approvals, request, surface, known=set())
        if isinstance(typed, Filled):
            told = runner.run(f"{request.id}:run", typed, from_model=False)
            call = runbook_tools.PREFIX + typed.use.name, dict(typed.use.values)
        else:
            told = typed_sql.run(typed, self._gate, runner)
            call = turn_input.call_of_sql(typed.script, told)
        if context.attached:
            notice = _("I took what you typed as it is, and used nothing that you attached.")
            surface.show_notice(f"{request.id}:attached", notice)
        cited = [each.clipped(_CITED_BESIDE_SQL) for each in self._cited(session, context)]
        return turn_input.of_typed(request, cited, call, told, runner.outcomes)

    def _continue_turn(
        self, session: Session, turn: Turn, request: Request, surface: Surface, writes: bool
    ) -> None:
        if turn.finished or turn is not session.turns[-1] or self._prompts is None:
            session.save()
        else:
            try:
                prompt = self._prompts.current()
            except (Refused, Unavailable) as error:
                session.abandon(TurnEnd(str(error)))
            else:
                shared = prompt, self._record, self._gate, self._approvals
                Loop(*shared, session, turn, request, surface, writes).run()
                return
        show_last_text(turn, surface)


def _asks_nothing(words: str, session: Session, has_model: bool) -> bool:
    after_reply = bool(session.turns) and isinstance(session.turns[-1].last, Step)
    return small_talk.asks_nothing(words, may_agree=has_model and after_reply)


def _has_other_readers(session: Session, request: Request) -> bool:
    """Whether someone else has written in the conversation, or been called to a card in it."""
    senders = {turn.input.sender for turn in session.turns}
    return bool(session.changes() or senders - {"", request.person.id})
