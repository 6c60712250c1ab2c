"""A turn's diff, and the screen that asks before undoing it."""

from collections.abc import Callable
from itertools import islice
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from seance.alerts import Alert
from seance.errors import UserError, reason
from seance.live.rows import AgentRow
from seance.reports.change_set import ChangeSet
from seance.reports.chosen_turn import last_turn, turn_at_line
from seance.reports.masked_diff import LineKind
from seance.service.undoing import Undo, how_to_reverse
from seance.store import Store
from seance.store.search import Hit
from seance.store.turns import key_of_log
from seance.text import clean

FindChanges = Callable[[Store], ChangeSet]
_STYLES = {LineKind.HEADER: "bold", LineKind.HUNK: "cyan", LineKind.ADDED: "green", LineKind.REMOVED: "red"}
_LINES_SHOWN = 2000


def changes_at(row: Alert | AgentRow | Hit) -> FindChanges:
    """Those of the turn that the row's details show."""

    def find(store: Store) -> ChangeSet:
        if isinstance(row, Alert):
            return ChangeSet.of_alert(store, row)
        if isinstance(row, Hit) and row.passage:
            chosen = turn_at_line(store, key_of_log(store, row.passage.log), row.passage.line)
        else:
            session = row.session if isinstance(row, Hit) else row
            chosen = last_turn(store, session.agent, session.session_id)
        if not chosen:
            raise UserError("This turn is not stored.")
        return ChangeSet.of_turn(store, chosen)

    return find


class _Report(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", "Back")]
    DEFAULT_CSS = """
    _Report { align: center middle; }
    _Report VerticalScroll { width: 94%; height: 85%; padding: 0 1; }
    _Report VerticalScroll { border: round $primary 60%; background: $background; }
    """

    def __init__(self, find: FindChanges) -> None:
        super().__init__()
        self._find, self._text = find, Static("Reading...")

    def compose(self) -> ComposeResult:
        yield VerticalScroll(self._text)
        yield Footer()

    def _found(self) -> ChangeSet:
        with Store.existing() as store:
            return self._find(store)

    @work(thread=True)
    def _show(self, task: Callable[[], Text]) -> None:
        try:
            text = task()
        except (UserError, OSError) as error:
            text = Text(clean(reason(error), 600), "yellow")
        self.call_later(self._text.update, text)
        self.call_later(self.refresh_bindings)


class ChangesScreen(_Report):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("U", "undo", "Undo this turn")]

    def on_mount(self) -> None:
        self._show(self._diff)

    def _diff(self) -> Text:
        found = self._found()
        self._find = lambda _: found  # The agent may finish another turn while this one is read.
        lines = [Text(text, _STYLES.get(kind, "")) for kind, text in islice(found.diff(), _LINES_SHOWN + 1)]
        if lines[_LINES_SHOWN:]:
            lines[-1] = Text(
                f"For the rest: seance-monitor changes {':'.join(found.session)} --turn {found.turn}", "yellow"
            )
        return Text("\n").join([Text(found.heading, "bold"), *map(Text, found.file_lines()), Text(), *lines])

    def action_undo(self) -> None:
        self.app.switch_screen(UndoScreen(self._find))


class UndoScreen(_Report):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "confirm", "Yes, put them back")]
    _undo: Undo | None = None  # set only while the question stands

    def on_mount(self) -> None:
        self._show(self._preview)

    def _preview(self) -> Text:
        undo = Undo.prepare(self._found())
        self._undo = undo if undo.question else None
        question = f"{undo.question} y does, and Esc does not." if undo.question else "There is nothing to put back."
        return Text.assemble((f"{undo.of.heading}\n", "bold"), (f"{question}\n", "yellow"), "\n".join(undo.preview()))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "confirm" or self._undo is not None

    def action_confirm(self) -> None:
        undo, self._undo = self._undo, None
        if undo:
            self._text.update("Putting the files back...")
            self._show(lambda: Text("\n".join(self._perform(undo))))

    def _perform(self, undo: Undo) -> list[str]:
        undone = undo.perform(lambda number: self.notify(how_to_reverse(number), timeout=20, markup=False))
        return [*([how_to_reverse(undone.number)] if undone.number else []), *undone.lines()]
