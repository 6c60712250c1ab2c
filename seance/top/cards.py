"""The agents that need the user, one card at a time: the whole request, and the keys that answer it."""

import time
from collections.abc import Callable
from math import inf
from string import ascii_letters
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from seance.answering.giving import answer
from seance.answering.reading import request_of
from seance.answering.request import LABELS, Action, Kind, Reply, Request, Source
from seance.errors import UserError
from seance.live.jump import jump_to
from seance.live.rows import AgentRow
from seance.paths import abbreviate
from seance.settings import Settings
from seance.top import cells, markdown

READING_TIME = 0.6  # Nobody has read a card this soon after it appeared, so a key was meant for the one before.
_TYPING_PAUSE = 1.5  # Letters that follow a stray one this closely are words, and not commands.
_LOOK_EVERY = 1.0  # One dialog can replace another with no change in the agent's state.
_CATCH_UP = 3.0  # An agent that has taken its answer may be said to wait for this much longer.
_DIFF_STYLES = {"+": "green", "-": "red", " ": ""}


class Card(NamedTuple):
    agent: AgentRow
    request: Request | None

    @property
    def key(self) -> object:
        return cells.agent_key(self.agent)

    @property
    def name(self) -> tuple[object, ...]:
        return self.key, self.request and self.request.id


class Cards(ModalScreen[None]):
    """It stays open when the last card goes, so that keys which were meant for a card never reach the alerts."""

    AUTO_FOCUS = "VerticalScroll"
    DEFAULT_CSS = """
    Cards { align: center middle; }
    Cards > Vertical { width: 100%; max-width: 120; height: 100%; border: round $warning; background: $background; }
    Cards VerticalScroll { padding: 0 1; scrollbar-size-vertical: 1; }
    Cards #keys { padding: 0 1; background: $panel; }
    Cards Input { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "allow"),
        Binding("n", "deny"),
        *(Binding(str(number), f"choose({number})") for number in range(1, 10)),
        # Without priority, letters that arrive together with this one would be taken as answers.
        Binding("r", "type_reply", priority=True),
        Binding("g", "jump"),
        Binding("right,tab,j", "step(1)"),
        Binding("left,shift+tab,k", "step(-1)"),
        Binding("escape", "back"),
        Binding("q", "dismiss"),
        Binding(",".join(key for key in ascii_letters if key not in "ynrgjkq"), "ignore_typing", priority=True),
    ]

    def __init__(
        self,
        agents: Callable[[], list[AgentRow]],
        settings: Callable[[], Settings],
        in_background: Callable[[Callable[[], str]], object],
        first: AgentRow | None,
    ) -> None:
        super().__init__()
        self._agents, self._settings, self._in_background = agents, settings, in_background
        self._first = first and cells.agent_key(first)
        self._cards: list[Card] = []
        self._shown: Card | None = None
        self._shown_at, self._typed_at = 0.0, -inf
        self._replying_to: Card | None = None
        self._sent: dict[object, tuple[str, float]] = {}  # each agent's last answered request, and when it was taken
        self._drafts: dict[object, str] = {}  # Each is kept until its agent has taken an answer.
        self._is_looking = False
        self._frame, self._scroll = Vertical(), VerticalScroll()
        self._body, self._keys, self._reply = (
            Static("Reading the panes..."),
            Static(id="keys"),
            Input(placeholder="Enter sends, and Esc goes back", select_on_focus=False),
        )

    def compose(self) -> ComposeResult:
        with self._frame:
            with self._scroll:
                yield self._body
            yield from (self._keys, self._reply)

    def on_mount(self) -> None:
        self._look_again()
        self.set_interval(_LOOK_EVERY, self._look_again)

    def _look_again(self) -> None:
        """A request that is read while its agent is being answered gets another id once that is done."""
        if not self._is_looking:
            self._is_looking = True
            busy = {key for key, (_, taken_at) in list(self._sent.items()) if taken_at == inf}
            self._look([agent for agent in self._agents() if agent.needs_user and cells.agent_key(agent) not in busy])

    @work(thread=True)
    def _look(self, agents: list[AgentRow]) -> None:
        self.call_later(self._take, [Card(agent, request_of(agent, self._settings())) for agent in agents])

    def _take(self, cards: list[Card]) -> None:
        self._is_looking, self._cards = False, cards
        self._show(self._shown.key if self._shown else self._first)

    def _open_cards(self) -> list[Card]:
        return [card for card in self._cards if not self._is_answered(card)]

    def _is_answered(self, card: Card) -> bool:
        """A card stays away while its answer is typed, and while the pane is on its way to what comes next."""
        answered, taken_at = self._sent.get(card.key, ("", -inf))
        if card.request and not card.request.obstacle and taken_at != inf:
            return card.request.id == answered
        return time.monotonic() < taken_at + _CATCH_UP

    def _show(self, key: object) -> None:
        """Show that agent's card, or else the first."""
        cards = self._open_cards()
        card = next((card for card in cards if card.key == key), cards[0] if cards else None)
        if (card and card.name) != (self._shown and self._shown.name):
            self._shown_at = time.monotonic()
            self._scroll.scroll_home(animate=False, immediate=True)
        self._shown = card
        self._frame.border_title = f"Needs you ({cards.index(card) + 1} of {len(cards)})" if card else "Needs you"
        self._body.update(_body(card) if card else Text("No agent needs you.", "dim"))
        self._keys.update(_keys(card, len(cards)))

    def _answer(self, reply: Reply, is_offered: Callable[[Request], bool]) -> None:
        if not ((card := self._shown) and card.request and is_offered(card.request)):
            return
        if time.monotonic() - self._shown_at < READING_TIME:
            self.notify("This card had just appeared, so nothing was sent.", severity="warning")
        elif reply.action is not Action.DENY and not self._scroll.is_vertical_scroll_end:
            self._scroll.scroll_page_down(animate=False)
            self._shown_at = time.monotonic()
        else:
            self._send(card, card.request, reply)

    def _send(self, card: Card, request: Request, reply: Reply) -> None:
        self.action_step(1)
        self._sent[card.key] = request.id, inf
        self._show(self._shown and self._shown.key)

        def give() -> str:
            try:
                outcome = answer(card.agent, request.id, reply, Source.TOP, self._settings())
            except (UserError, OSError):
                self._sent.pop(card.key, None)
                raise
            self._sent[card.key] = request.id, time.monotonic()
            self._drafts.pop(card.key, None)
            return outcome

        self._in_background(give)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While a reply is typed, every key but Escape belongs to it."""
        if self._replying_to:
            return action == "back"
        return action in ("back", "ignore_typing") or not self._is_typing()

    def _is_typing(self) -> bool:
        return time.monotonic() - self._typed_at < _TYPING_PAUSE

    def action_ignore_typing(self) -> None:
        """A sentence that has missed the reply's field must not answer a card with its y or n."""
        if not self._is_typing():
            self.notify("No reply is open, so these keys are ignored.", severity="warning")
        self._typed_at = time.monotonic()

    def action_allow(self) -> None:
        self._answer(Reply(Action.ALLOW), lambda request: request.can_allow)

    def action_deny(self) -> None:
        self._answer(Reply(Action.DENY), lambda request: request.can_deny)

    def action_choose(self, number: int) -> None:
        self._answer(Reply(Action.OPTION, number), lambda request: number <= len(request.options))

    def action_type_reply(self) -> None:
        """The reply is for the request that is shown now, whichever card is there when it is sent."""
        card, is_read = self._shown, time.monotonic() - self._shown_at >= READING_TIME
        if card and card.request and card.request.takes_text and is_read:
            self._replying_to, self._reply.display = card, True
            self._reply.value = self._drafts.get(card.key, "")
            self._reply.action_end()
            self._reply.border_title = Text(f"Reply to {card.agent.agent} in {abbreviate(card.agent.cwd)}")
            self.set_focus(self._reply)
        else:
            self.action_ignore_typing()

    @on(Input.Changed)
    def _keep_from_the_filter(self, event: Input.Changed) -> None:
        event.stop()

    @on(Input.Submitted)
    def _send_reply(self, event: Input.Submitted) -> None:
        event.stop()
        if (card := self._replying_to) and card.request and event.value.strip():
            self.action_back()
            self._send(card, card.request, Reply(Action.TEXT, text=event.value))

    def action_jump(self) -> None:
        if card := self._shown:
            self._in_background(lambda: jump_to(card.agent))

    def action_step(self, by: int) -> None:
        if self._shown in (cards := self._open_cards()):
            self._show(cards[(cards.index(self._shown) + by) % len(cards)].key)

    def action_back(self) -> None:
        if self._replying_to:
            self._drafts[self._replying_to.key] = self._reply.value
            self._replying_to, self._reply.display = None, False
            self.set_focus(self._scroll)
        else:
            self.dismiss()


def _body(card: Card) -> Text:
    agent, request = card
    place = (agent.title, agent.branch, agent.pane and f"pane {agent.pane}")
    heading = Text.assemble(
        (abbreviate(agent.cwd), "bold"), "  ", agent.agent, "  ", (" · ".join(filter(None, place)), "dim")
    )
    if not request:
        return Text("\n\n").join([heading, cells.state(agent), Text(agent.message)])
    options = [
        Text.assemble((f" {number} ", "reverse"), f" {option.label}  ", (option.description, "dim"))
        for number, option in enumerate(request.options, 1)
    ]
    is_repeated = request.kind is Kind.REPLY and request.body  # Its title is the sentence of the body that asks.
    title = Text("" if is_repeated else request.title, "bold")
    parts = (heading, title, Text(request.note), _content(request), Text("\n").join(options))
    return Text("\n\n").join(filter(None, parts))


def _content(request: Request) -> Text:
    if request.is_diff:
        return Text("\n").join(Text(line, _DIFF_STYLES.get(line[:1], "dim")) for line in request.body.split("\n"))
    return markdown.blocks(request.body) if request.kind in (Kind.PLAN, Kind.REPLY) else Text(request.body)


def _keys(card: Card | None, cards: int) -> Text:
    """What must be known before answering stands with the keys, where it cannot scroll away."""
    request = card.request if card else None
    notes = [Text(request.caveat, "bold yellow"), Text(request.obstacle)] if request else []
    keys = (_answer_keys(request) if request else {}) | {
        "g": "Jump" if card and card.agent.pane and not card.agent.is_gone else "",
        "→": "Next" if cards > 1 else "",
        "esc": "Back",
    }
    listed = (Text.assemble((key, "bold yellow"), f" {meaning}") for key, meaning in keys.items() if meaning)
    return Text("\n").join(filter(None, (*notes, Text("  ").join(listed))))


def _answer_keys(request: Request) -> dict[str, str]:
    allow, deny, write = LABELS[request.kind]
    return {
        "y": allow if request.can_allow else "",
        "n": deny if request.can_deny else "",
        f"1-{min(len(request.options), 9)}": "Choose" if request.options else "",
        "r": write if request.takes_text else "",
    }
