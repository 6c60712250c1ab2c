"""The screen: its layout and its keys."""

from collections.abc import Callable
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Static

from seance.alerts import Alert
from seance.editing.muting import Scope
from seance.errors import UserError, reason
from seance.live.jump import jump_to, jump_to_next
from seance.live.rows import AgentRow
from seance.reports.story import Story, story_of
from seance.service.queries import dismiss
from seance.store.search import Hit
from seance.text import clean
from seance.top import cells
from seance.top.cards import Cards
from seance.top.changes import ChangesScreen, FindChanges, UndoScreen, changes_at
from seance.top.model import Alerts, AlertSearch, Model
from seance.top.muting import ChooseScope
from seance.top.table import Table

_REFRESH = 1.0


class Details(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,enter,q", "dismiss", "Back"),
        Binding("c", "changes", "Changes"),
        Binding("U", "undo", "Undo this turn"),
    ]

    def __init__(
        self, facts: RenderableType, changes: FindChanges, read_more: Callable[[], RenderableType] | None = None
    ) -> None:
        """`read_more` may be slow. What it returns takes the place of `facts`."""
        super().__init__()
        self._facts, self._changes, self._read_more = facts, changes, read_more

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(self._facts, id="facts"))
        yield Footer()

    def on_mount(self) -> None:
        self._show_more(self.query_one("#facts", Static))

    @work(thread=True)
    def _show_more(self, facts: Static) -> None:
        if self._read_more:
            facts.call_later(facts.update, self._read_more())

    def action_changes(self) -> None:
        self.app.push_screen(ChangesScreen(self._changes))

    def action_undo(self) -> None:
        self.app.push_screen(UndoScreen(self._changes))


class TopApp(App[None]):
    TITLE = "seance-monitor"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#alerts"
    CSS = """
    #strip { padding: 0 1; background: $panel; }
    Table, #summary, #filter, Details VerticalScroll { border: round $primary 60%; background: $background; }
    Table, #summary { border-title-color: $text-primary; border-subtitle-color: $text-muted; }
    Table:focus { border: round $primary; }
    #agents { height: auto; max-height: 50%; }
    #alerts, #hits { height: 1fr; }
    #agents.-squeezed { max-height: 20%; }
    #summary { height: 5; padding: 0 1; }
    .-short #summary { height: 4; }
    .-short #strip { text-wrap: nowrap; text-overflow: ellipsis; }
    #filter, #hits { display: none; }
    Details { align: center middle; }
    Details VerticalScroll { width: 94%; height: auto; max-height: 85%; padding: 0 1; }
    """
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]  # noqa: RUF012 - Textual declares it as an instance's.
    BINDINGS: ClassVar[list[BindingType]] = [
        # Without priority, letters that arrive together with the slash would be taken as keys, such as `a`.
        Binding("slash", "filter", "Search", priority=True),
        Binding("c", "critical", "Critical only"),
        Binding("a", "acknowledge", "Ack"),
        Binding("A", "acknowledge_all", "Ack all"),
        Binding("m", "mute", "Mute"),
        Binding("s", "save", "Save report"),
        Binding("q", "quit", "Quit"),
        Binding("space", "answer", show=False),
        Binding("g", "go_to_waiting", show=False),
        Binding("r", "show_receipt", show=False),
        Binding("d", "dismiss_dead", show=False),
        Binding("u", "undo_acknowledgement", show=False),
        Binding("escape", "clear_filter", show=False),
    ]

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model, self._view = model, AlertSearch()
        self._agents: list[AgentRow] = []
        self._alerts: list[Alert] = []
        self._listing: Alerts | None = None
        self._hits: list[Hit] = []
        self._has_loaded_alerts = False
        self._last_acknowledged: list[str] = []
        self._headline, self._totals = Text(), Text("Reading logs...")
        self._agent_table = Table("agents", cells.AGENT_COLUMNS)
        self._alert_table = Table("alerts", cells.ALERT_COLUMNS)
        self._hit_table = Table("hits", cells.HIT_COLUMNS)
        self._strip, self._summary = Static(self._totals, id="strip"), Static(id="summary")
        self._filter = Input(placeholder="Search alerts and sessions", id="filter")

    def compose(self) -> ComposeResult:
        tables = (self._agent_table, self._alert_table, self._hit_table)
        yield from (self._strip, *tables, self._summary, self._filter, Footer())

    def on_mount(self) -> None:
        self._follow_agents()
        self._follow_alerts()

    def on_unmount(self) -> None:
        self._model.stop()

    # These run in threads. They wake the screen only when they have something new for it.

    @work(thread=True)
    def _follow_agents(self) -> None:
        while not self._model.closing.is_set():
            shown = None
            try:
                for agents in self._model.follow_agents():
                    if agents != shown:
                        self._on_screen(self._show_agents, shown := agents)
            except (UserError, OSError) as error:
                self._on_screen(self._show_agents_lost, reason(error))
            self._model.closing.wait(_REFRESH)

    @work(thread=True)
    def _follow_alerts(self) -> None:
        shown: Alerts | None = None
        warned: tuple[str, ...] = ()
        while not self._model.closing.is_set():
            try:
                if (alerts := self._model.alerts(self._view)) is not shown:
                    self._on_screen(self._show_alerts, shown := alerts)
            except (UserError, OSError) as error:
                self._model.warnings.append(reason(error))
            if (warnings := tuple(self._model.warnings)) != warned:
                warned = warnings
                self._on_screen(self._show_problem, warnings[-1])
            self._model.closing.wait(_REFRESH)

    @work(thread=True)
    def _in_background(self, task: Callable[[], str | None]) -> None:
        """Does what a key asked for, and shows what the task has to say, or why it failed."""
        try:
            if outcome := task():
                self.notify(clean(outcome, 500), markup=False)
        except (UserError, OSError) as error:
            self.notify(clean(reason(error), 300), severity="error", markup=False)

    def _on_screen(self, show: Callable[..., object], *values: object) -> None:
        if not self._model.closing.is_set():
            self.call_later(show, *values)

    def _reload_alerts(self) -> None:
        self._on_screen(self._show_alerts, self._model.alerts(self._view))

    def _acknowledge(self, ids: list[str]) -> None:
        self._model.acknowledge(ids)
        self._last_acknowledged = ids or self._last_acknowledged
        self._reload_alerts()
        if len(ids) > 1:
            self.notify(f"Acknowledged {len(ids)} alerts. u undoes that.")

    def _reopen(self) -> None:
        self._model.reopen(self._last_acknowledged)
        self._reload_alerts()

    def _mute(self, alert: Alert, scope: Scope) -> None:
        written = self._model.mute(alert, scope).as_toml()
        self._reload_alerts()
        undo = f"To undo it: seance-monitor alerts unmute {alert.id}"
        self.notify(f"{written}\n\n{undo}", title="Added to config.toml", timeout=20, markup=False)

    # These draw.

    def _show_problem(self, message: str) -> None:
        self._alert_table.border_subtitle = Text(clean(message, 200), "yellow")

    def _show_strip(self) -> None:
        self._strip.update(Text("  ").join(filter(None, (self._headline, self._totals))))

    def _show_agents(self, agents: list[AgentRow]) -> None:
        table = self._agent_table
        self._agents, self._headline = agents, cells.headline(agents)
        table.border_title = cells.agents_title(agents)
        table.show(cells.agent_rows(agents))
        if not table.has_focus:
            table.move_to(0)
        self._show_strip()
        self._show_selection()

    def _show_agents_lost(self, why: str) -> None:
        """The old rows go, since they may no longer be true."""
        self._show_agents([])
        self._headline = Text(f"Cannot follow the agents: {clean(why, 200)}", "bold red")
        self._agent_table.border_title = "Agents (unknown)"
        self._show_strip()

    def _show_alerts(self, alerts: Alerts) -> None:
        if (view := alerts.view) != self._view:
            return
        table, self._listing = self._alert_table, alerts
        narrowed = (", critical only" if view.critical_only else "") + (f', with "{view.text}"' if view.text else "")
        listed = len(alerts.shown)
        shown = f"{listed} of {alerts.matching}" if listed < alerts.matching else listed
        table.border_title = Text(f"Alerts ({shown} unacknowledged{narrowed})")
        if alerts.shown != self._alerts:
            self._alerts = alerts.shown
            table.show(cells.alert_rows(alerts.shown))
        self._show_hits(alerts)
        if alerts.percent_read is None:
            if not self._has_loaded_alerts and not listed and table.has_focus:
                self._agent_table.focus()
            self._has_loaded_alerts, self._totals = True, cells.totals(alerts)
        else:
            self._totals = Text(f"Reading logs... {alerts.percent_read}%")
        self._show_strip()
        self._show_selection()

    def _show_hits(self, alerts: Alerts) -> None:
        table, self._hits = self._hit_table, [hit for hit, _ in alerts.hits]
        if self._hits or table.display:
            table.display = bool(self._hits)
            self._agent_table.set_class(bool(self._hits), "-squeezed")
            listed, found = len(self._hits), alerts.sessions_found
            table.border_title = f"Sessions ({listed} of {found})" if listed < found else f"Sessions ({found})"
            table.show(cells.hit_rows(alerts.hits))
            if not table.has_focus:
                table.move_to(0)

    @on(Table.Moved)
    def _show_selection(self) -> None:
        if self._agent_table.has_focus:
            agent = self._selected_agent()
            text = cells.agent_summary(agent) if agent else Text("No agent is running.", "dim")
            is_dead = agent and agent.is_gone
            title, hint = (
                "d dismisses it" if is_dead else "Enter goes to its pane · r shows its receipt",
                "Tab selects an alert",
            )
        elif hit := self._selected_hit():
            text, title, hint = cells.hit_summary(hit), "Enter opens its turn", "Tab selects an agent"
        else:
            alert = self._selected_alert()
            text = Text(alert.detail) if alert else Text("No alerts.", "dim")
            title, hint = (
                "Enter shows the evidence · r shows its turn",
                f"Tab selects {'a session' if self._hits else 'an agent'}",
            )
        if any(agent.needs_user for agent in self._agents):
            hint += " · Space answers · g goes to who needs you"
        self._summary.update(text, layout=False)
        self._summary.border_title, self._agent_table.border_subtitle = title, hint

    # These answer keys.

    def _selected_agent(self) -> AgentRow | None:
        return self._agents[self._agent_table.cursor] if self._agents and self._agent_table.has_focus else None

    def _selected_alert(self) -> Alert | None:
        is_elsewhere = self._agent_table.has_focus or self._hit_table.has_focus
        return self._alerts[self._alert_table.cursor] if self._alerts and not is_elsewhere else None

    def _selected_hit(self) -> Hit | None:
        return self._hits[self._hit_table.cursor] if self._hits and self._hit_table.has_focus else None

    def _open_turn(self, read: Callable[[], RenderableType], changes: FindChanges) -> None:
        self._in_background(lambda: self._on_screen(self._show_details, read(), changes))

    def _show_details(self, facts: RenderableType, changes: FindChanges) -> None:
        self.push_screen(Details(facts, changes))

    @on(Table.Chosen)
    def _open_selection(self) -> None:
        if agent := self._selected_agent():
            self._in_background(lambda: jump_to(agent))
        elif alert := self._selected_alert():
            brief = cells.details(alert, Story())
            self.push_screen(Details(brief, changes_at(alert), lambda: cells.details(alert, story_of(alert))))
        elif hit := self._selected_hit():
            self._open_turn(lambda: self._model.turn_of_hit(hit), changes_at(hit))

    @on(Input.Changed)
    def _narrow(self, event: Input.Changed) -> None:
        self._change_view(self._view._replace(text=event.value))

    @on(Input.Submitted)
    def _leave_filter(self) -> None:
        self._filter.display = False
        (self._hit_table if self._filter.value and self._hits and not self._alerts else self._alert_table).focus()

    def _change_view(self, view: AlertSearch) -> None:
        self._view = view
        self._in_background(self._reload_alerts)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A slash is text while the filter is being typed, and does nothing over the evidence."""
        return action != "filter" or not (self.focused is self._filter or self.screen.is_modal)

    def action_answer(self) -> None:
        self.push_screen(Cards(lambda: self._agents, self._model.settings, self._in_background, self._selected_agent()))

    def action_go_to_waiting(self) -> None:
        self._in_background(lambda: jump_to_next(self._agents))

    def action_show_receipt(self) -> None:
        if agent := self._selected_agent():
            self._show_details(cells.receipt(agent), changes_at(agent))
        elif alert := self._selected_alert():
            self._open_turn(lambda: self._model.turn_of_alert(alert), changes_at(alert))
        else:
            self.notify("Select an agent or an alert to see its receipt.")

    def action_dismiss_dead(self) -> None:
        if (agent := self._selected_agent()) and agent.is_gone:
            self._in_background(lambda: dismiss([agent]))
        else:
            self.notify("Select a dead agent's row to dismiss it.")

    def action_filter(self) -> None:
        self._filter.display = True
        self.screen.set_focus(self._filter)

    def action_clear_filter(self) -> None:
        self._filter.value = ""
        self._leave_filter()

    def action_critical(self) -> None:
        self._change_view(self._view._replace(critical_only=not self._view.critical_only))

    def action_acknowledge(self) -> None:
        if alert := self._selected_alert():
            self._in_background(lambda: self._acknowledge([alert.id]))

    def action_acknowledge_all(self) -> None:
        if listing := self._listing:
            self._in_background(lambda: self._acknowledge(self._model.ids_of_all(listing)))

    def action_undo_acknowledgement(self) -> None:
        self._in_background(self._reopen)

    def action_mute(self) -> None:
        def mute(scope: Scope | None) -> None:
            if alert and scope:
                self._in_background(lambda: self._mute(alert, scope))

        if alert := self._selected_alert():
            self.push_screen(ChooseScope(alert), mute)

    def action_save(self) -> None:
        self._in_background(lambda: self.notify(f"Wrote {self._model.save_report(self._alerts)}", markup=False))
