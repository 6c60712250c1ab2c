"""The one place that types into a pane. Before each key it looks again at the process and at the dialog."""

import time
from collections.abc import Callable
from typing import Self

from seance.agents import CLIENT_IDS, client_name, get_client
from seance.agents.base import Client
from seance.agents.dialogs import WORDS, Dialog, Moves, squashed
from seance.answering.request import AnswerError, StaleRequestError
from seance.linux import processes
from seance.linux.processes import Process
from seance.live.rows import AgentRow
from seance.settings import Settings
from seance.terminals import Pane, panes_of

PATIENCE = 5.0  # A client shows the effect of a key within this time.
_PATIENCE_PER_LETTER = 0.04  # One client draws its screen again for each.
BETWEEN_LOOKS = 0.04
_BETWEEN_KEYS = 0.08  # Keys that come together may be read as one, or each against the screen before the first.
_AFTER_WORDS = 0.3  # The clients take an Enter that follows text at once for a line break in a paste.
CHANGED = "That request has been answered or replaced, so nothing was typed."
TURNED_OFF = "Answering is turned off, under [answering] in config.toml."
_NO_PANE = "It is in no Séance or tmux pane that is known."
_GONE = "The agent has gone."


class Keyboard:
    """An agent's pane, for as long as that very process is the one that gets its keys."""

    def __init__(self, client: Client, process: Process, pane: Pane) -> None:
        self.client, self.process, self._pane = client, process, pane
        self.text = ""  # what the pane showed at the last look

    @classmethod
    def of(cls, row: AgentRow, settings: Settings) -> Self:
        """Raises AnswerError with the reason why this agent cannot be answered."""
        if not settings.can_answer:
            raise AnswerError(TURNED_OFF)
        if row.agent not in CLIENT_IDS or not settings.for_agent(row.agent).read_screen:
            raise AnswerError(f"The pane of {client_name(row.agent)} is not read, so nothing is typed there.")
        if not (row.pid and row.pane):
            raise AnswerError(_NO_PANE)
        if row.is_gone or not (process := processes.read_process(row.pid)):
            raise StaleRequestError(_GONE)
        if not (panes := panes_of(processes.environment(row.pid))) or panes[0].name != row.pane:
            raise AnswerError(_NO_PANE)
        keyboard = cls(get_client(row.agent), process, panes[0])
        if obstacle := panes[0].obstacle_to_typing(keyboard._tty()):
            raise AnswerError(obstacle)
        return keyboard

    def look(self) -> Dialog | None:
        """The process is checked last, since the screen of one that has been killed stays as it was."""
        screen = self._pane.read_screen(with_styles=True)
        self._tty()
        if not screen:
            raise AnswerError("Its pane is closed, or its terminal is silent.")
        if screen.is_cut:
            raise AnswerError("Its pane is too large for Séance to show us its bottom.")
        self.text = screen.text
        return self.client.read_dialog(screen)

    def play(self, dialog: Dialog, moves: Moves, words: str) -> None:
        """Make an answer's moves, which were worked out from `dialog`. Only the last one commits to anything."""
        now = self.look()
        if not now or (now.wording, now.highlighted, now.field) != (dialog.wording, dialog.highlighted, dialog.field):
            raise StaleRequestError(CHANGED)
        try:
            for move in moves[:-1]:
                if move.key == WORDS:
                    self._write(dialog, words)
                else:
                    self._pane.press(move.key)
                    self._await(dialog, move.until, _BETWEEN_KEYS)
        except StaleRequestError as error:
            raise AnswerError(f"{error} The answer was begun in its pane, but not sent.") from error
        self._pane.press(moves[-1].key)

    def _await(self, first: Dialog, is_ready: Callable[[Dialog], bool], pause: float, letters: int = 0) -> None:
        """Wait until two looks `pause` apart both show the dialog ready: one may catch a redraw."""
        give_up, was_ready = time.monotonic() + PATIENCE + letters * _PATIENCE_PER_LETTER, False
        while True:
            is_overdue, now = time.monotonic() > give_up, self.look()
            is_now_ready = now is not None and now.is_form_of(first) and is_ready(now)
            if is_now_ready and was_ready:
                return
            if is_overdue and not is_now_ready:
                raise StaleRequestError("The pane did not show what was expected.")
            time.sleep(pause if (was_ready := is_now_ready) else BETWEEN_LOOKS)

    def _write(self, dialog: Dialog, words: str) -> None:
        """Enter is pressed only for a field that holds these words and no others. They are taken out of any other."""
        wanted = squashed(words)
        self._pane.type(words)
        try:
            self._await(dialog, lambda now: squashed(now.field or "") == wanted, _AFTER_WORDS, len(words))
        except StaleRequestError:
            if (now := self.look()) and now.is_form_of(dialog) and wanted in squashed(now.field or ""):
                for _ in words:
                    self._tty()
                    self._pane.press("backspace")
                raise AnswerError("A message has been begun in its pane, so nothing was sent.") from None
            raise

    def _tty(self) -> str:
        """A process that has run another program, such as a shell, keeps its pid and its start."""
        now = processes.read_process(self.process.pid)
        if not now or (now.start_ticks, now.arguments) != (self.process.start_ticks, self.process.arguments):
            raise StaleRequestError(_GONE)
        if not (tty := processes.keyboard_of(now.pid)):
            raise StaleRequestError("The agent is suspended, in the background or without a terminal.")
        return tty
