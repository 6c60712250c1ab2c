"""What a client offers besides its logs: its screen, its hooks, its skills, resuming and Séance."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from seance.agents.base.log import Log
from seance.events import Screen, Seen
from seance.paths import Home

if TYPE_CHECKING:
    from seance.agents.dialogs import Dialog
    from seance.agents.hooks import Hooks

SHARED_SKILLS = ".agents/skills"  # below the home folder


class Invocation(NamedTuple):
    arguments: tuple[str, ...]
    variables: Mapping[str, str] = {}  # An empty value unsets one.


def pointing_at(folder: str, home: Home, default: str, variable: str) -> dict[str, str]:
    """The variables that make a client keep its files in `folder`. Naming the default can differ from naming none."""
    wanted, usual, current = map(os.path.realpath, (folder, home.folder(default), home.folder(default, variable)))
    return {variable: folder} if wanted != usual else {} if wanted == current else {variable: ""}


class Integrations:
    look_interval: float | None = None  # seconds between reads of its screen, if its log does not show every state
    opening_dialogs: tuple[str, ...] = ()  # the titles of the dialogs that can block its start-up
    is_known_to_seance = False  # Séance's own integration gives it a pill and notifications
    gets_skill_by_default = False  # `install --skill` writes it on a machine where no client is found

    def read_screen(self, screen: Screen) -> Seen:
        """What its pane shows that its log does not."""
        return Seen()

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        """The dialog or the prompt that would take a key. Nothing is typed where this finds neither."""
        return None

    def has_seances_plugin(self, home: Home) -> bool:
        """Whether Séance covers it from inside, even where Séance's wrapper did not start it."""
        return False

    def announces_itself(self, home: Home) -> bool:
        """Whether the client's own hooks already tell Séance when a turn ends."""
        return False

    def skills_folder(self, home: Home) -> str:
        """Where it looks for the user's Agent Skills. Most clients share one folder."""
        return home.folder(SHARED_SKILLS)

    def resume_command(self, log: Log, home: Home) -> Invocation | None:
        """How it carries on a session, when run in the session's folder. The result is None if it cannot."""
        return None

    def hooks(self) -> "Hooks | None":
        """How the guard speaks with it. The result is None for a client that cannot be guarded."""
        return None
