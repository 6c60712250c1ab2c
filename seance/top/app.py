"""The screen: its layout and its keys."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import DataTable, Footer, Input, Static

from seance.alerts import Alert
from seance.errors import UserError, reason
from seance.text import clean
from seance.top import cells
from seance.top.model import Alerts, AlertSearch, Model
from seance.watcher.overview import Row

_REFRESH = 1.0


class Table(DataTable[Text]):
    """Fixed columns, then one that takes what is left, so that it never scrolls sideways."""

    def __init__(self, name: str, columns: dict[str, int]) -> None:
        super().__init__(id=name, cursor_type="row", cursor_foreground_priority="renderable")
        self._widths = columns
        self._shown: tuple[int, list[list[Text]]] | None = None

    def show(self, rows: list[list[Text]], cursor: int = 0) -> None:
        if self._shown == (self.size.width, rows):
            return
        self._shown, scrolled = (self.size.width, rows), self.scroll_y
        self.clear(columns=True)
        spare = self.size.width - sum(width + 2 for width in self._widths.values()) - 1
        for label, width in self._widths.items():
            if width or spare > 8:
                self.add_column(label, width=width or spare)
        self.add_rows(row[: len(self.columns)] for row in rows)
        self.scroll_y = scrolled
        self.move_cursor(row=cursor)


class Details(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,q", "dismiss", "Back")]

    def __init__(self, alert: Alert) -> None:
        super().__init__()
        self._alert = alert

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(cells.details(self._alert), id="facts"))
        yield Footer()


class TopApp(App[None]):
    TITLE = "seance-monitor"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#alerts"
    CSS = """
    #strip { padding: 0 1; background: $panel; }
    Table, #summary, #filter, Details VerticalScroll { border: round $primary 60%; background: $background; }
    Table, #summary { border-title-color: $text-primary; }
    Table { overflow-x: hidden; scrollbar-size-vertical: 1; }
    Table > .datatable--header { background: $background; color: $text-muted; }
    Table:focus { background-tint: 0%; }
    Table:focus > .datatable--cursor { background: $primary 35%; }
    #agents { height: auto; max-height: 40%; }
    #alerts { height: 1fr; }
    #summary { height: 5; padding: 0 1; }
    #filter { display: none; }
    Details { align: center middle; }
    Details VerticalScroll { width: 94%; height: auto; max-height: 85%; padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter"),
        Binding("c", "critical", "Critical only"),
        Binding("a", "acknowledge", "Ack"),
        Binding("A", "acknowledge_shown", "Ack shown"),
        Binding("s", "save", "Save report"),
        Binding("q", "quit", "Quit"),
        Binding("escape", "clear_filter", show=False),
    ]

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model, self._view = model, AlertSearch()
        self._alerts: list[Alert] = []
        self._loading = False
        self._agent_table = Table(
            "agents", {"State": 13, "Agent": 11, "Project": 12, "For": 3, "Alerts": 6, "Doing": 0}
        )
        self._alert_table = Table("alerts", {"Alert": 41, "Agent": 11, "Project": 12, "Age": 4, "Detail": 0})
        self._strip, self._summary = Static("Reading logs...", id="strip"), Static(id="summary")
        self._filter = Input(placeholder="Filter by any word", id="filter")

    def compose(self) -> ComposeResult:
        self._agent_table.show_cursor = self._agent_table.can_focus = False
        self._summary.border_title = "Enter shows the evidence"
        yield from (self._strip, self._agent_table, self._alert_table, self._summary, self._filter, Footer())

    def on_mount(self) -> None:
        self._tick()
        self.set_interval(_REFRESH, self._tick)

    def on_unmount(self) -> None:
        self._model.closing = True

    def _tick(self) -> None:
        if not self._loading:
            self._loading = True
            self._in_background(self._load)

    @work(thread=True)
    def _in_background(self, task: Callable[[], None]) -> None:
        try:
            task()
            view = self._view
            self._on_screen(lambda alerts: self._show_alerts(alerts, view), self._model.alerts(view))
        except (UserError, OSError) as error:
            self._model.warnings.append(reason(error))
            self._on_screen(self._show_problem, reason(error))

    def _on_screen(self, show: Callable[..., object], value: object) -> None:
        if not self._model.closing:
            self.call_later(show, value)

    def _load(self) -> None:
        try:
            self._on_screen(self._show_agents, self._model.agents())
            self._model.scan(
                lambda done, total: self._on_screen(
                    self._strip.update, f"Reading logs... {100 * done // max(total, 1)}%"
                )
            )
        finally:
            self._loading = False

    def _show_problem(self, message: str) -> None:
        self._alert_table.border_subtitle = Text(clean(message, 200), "yellow")

    def _show_agents(self, rows: list[Row]) -> None:
        self._agent_table.border_title = f"Agents ({len(rows)} live)"
        self._agent_table.show(list(map(cells.agent_cells, rows)))

    def _show_alerts(self, alerts: Alerts, view: AlertSearch) -> None:
        if view != self._view:
            return
        table, selected = self._alert_table, self._selected()
        self._alerts, ids = alerts.shown, [alert.id for alert in alerts.shown]
        narrowed = (", critical only" if view.critical_only else "") + (f', with "{view.text}"' if view.text else "")
        shown = f"{len(ids)} of {alerts.matching}" if len(ids) < alerts.matching else len(ids)
        table.border_title = Text(f"Alerts ({shown} unacknowledged{narrowed})")
        table.show(
            list(map(cells.alert_cells, alerts.shown)),
            ids.index(selected.id) if selected and selected.id in ids else table.cursor_row,
        )
        self._strip.update(cells.strip(alerts))
        self._show_summary()
        for warning in list(self._model.warnings):
            self._show_problem(warning)

    def _selected(self) -> Alert | None:
        row = self._alert_table.cursor_row
        return self._alerts[row] if 0 <= row < len(self._alerts) else None

    @on(DataTable.RowHighlighted, "#alerts")
    def _show_summary(self) -> None:
        alert = self._selected()
        self._summary.update(Text(alert.detail) if alert else Text("No alerts.", "dim"))

    @on(DataTable.RowSelected, "#alerts")
    def _open_details(self) -> None:
        if alert := self._selected():
            self.push_screen(Details(alert))

    @on(Input.Changed)
    def _narrow(self, event: Input.Changed) -> None:
        self._change_view(self._view._replace(text=event.value))

    @on(Input.Submitted)
    def _leave_filter(self) -> None:
        self._filter.display = False
        self._alert_table.focus()

    def _change_view(self, view: AlertSearch) -> None:
        self._view = view
        self._in_background(lambda: None)

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_clear_filter(self) -> None:
        self._filter.value = ""
        self._leave_filter()

    def action_critical(self) -> None:
        self._change_view(self._view._replace(critical_only=not self._view.critical_only))

    def action_acknowledge(self) -> None:
        if alert := self._selected():
            self._in_background(lambda: self._model.acknowledge([alert.id]))

    def action_acknowledge_shown(self) -> None:
        ids = [alert.id for alert in self._alerts]
        self._in_background(lambda: self._model.acknowledge(ids))

    def action_save(self) -> None:
        self._in_background(lambda: self.notify(f"Wrote {self._model.save_report()}", markup=False))
