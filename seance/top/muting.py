"""The question of how much a mute is to cover."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from seance.alerts import Alert
from seance.editing.muting import Scope
from seance.paths import abbreviate
from seance.text import clean


class ChooseScope(ModalScreen[Scope]):
    DEFAULT_CSS = """
    ChooseScope { align: center middle; }
    ChooseScope Static { width: 94%; max-width: 90; border: round $primary; background: $background; padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m,enter", "choose('target')", "This target"),
        Binding("p", "choose('project')", "In this project"),
        Binding("e", "choose('everywhere')", "Everywhere"),
        Binding("escape,q", "dismiss", "Back"),
    ]

    def __init__(self, alert: Alert) -> None:
        super().__init__()
        self._alert = alert

    def compose(self) -> ComposeResult:
        alert = self._alert
        choices = {
            "m": f"only for {clean(alert.path or alert.evidence, 120)}",
            "p": f"in {abbreviate(alert.cwd)}",
            "e": "in every project",
        }
        lines = (Text.assemble((f" {key}  ", "bold"), meaning) for key, meaning in choices.items())
        heading, note = Text(f"Mute {alert.rule}", "bold"), Text("The guard lets a muted call pass.", "dim")
        yield Static(Text("\n").join([heading, *lines, note]))
        yield Footer()

    def action_choose(self, scope: str) -> None:
        self.dismiss(Scope(scope))
