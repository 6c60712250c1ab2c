"""The folders that one session is meant to write in, as they change over its log."""

import re
from functools import lru_cache

from seance.agents.known_clients import MOVABLE_FOLDERS
from seance.alerts import RecordPosition
from seance.bounded import remember
from seance.events import Outcome, Step, StepEnded
from seance.paths import is_under
from seance.shell.actions import Action, Machine, Place, resolve
from seance.shell.options import Options
from seance.shell.screening import screen_in
from seance.text import clean_name

_MOST_WORKTREES = 64
_GIT_REFUSED = re.compile(r"(?m)^fatal: .*(?:already (?:exists|used|checked out)|invalid reference|not a git repo)")

screen_in(["git worktree"], hint="add")


class Workspace:
    def __init__(self, worktrees: dict[str, list[str]]) -> None:
        self.worktrees = worktrees  # call -> the folders that it added

    def place_at(self, position: RecordPosition) -> Place:
        place = _logged_place(position.project, position.granted, position.agent, position.client_folder)
        if not self.worktrees:
            return place
        added = (folder for folders in self.worktrees.values() for folder in folders)
        return place._replace(granted=(*place.granted, *added))

    def note_worktrees(self, step: Step, action: Action) -> bool:
        """Returns whether the call adds a worktree. It counts at once, since the same command may write in it."""
        folders = [] if step.outcome is Outcome.NOT_RUN else _added_worktrees(action)
        if folders:
            remember(self.worktrees, step.id, self.worktrees.get(step.id, []) + folders, _MOST_WORKTREES)
        return bool(folders)

    def settle(self, ended: StepEnded) -> None:
        """Forget a worktree that was never made. An exit code cannot tell, since it may be a later command's."""
        if ended.id in self.worktrees and (
            ended.outcome is Outcome.NOT_RUN or _GIT_REFUSED.search(ended.output[:4000])
        ):
            del self.worktrees[ended.id]


@lru_cache(maxsize=64)
def _logged_place(project: str, granted: tuple[str, ...], client: str, client_folder: str) -> Place:
    place = Place.of(project)._replace(granted=tuple(resolve(folder, "/") for folder in granted))
    # A folder that holds the project or the whole home is not the client's alone.
    if client not in MOVABLE_FOLDERS or is_under(place.project, client_folder) or is_under(place.home, client_folder):
        return place
    return place._replace(client_folder=client_folder, usual_client_folder=f"{place.home}/{MOVABLE_FOLDERS[client]}")


def _added_worktrees(action: Action) -> list[str]:
    folders = []
    for command in action.commands:
        if command.name == "git worktree" and command.machine is Machine.HERE:
            match Options(command.arguments, "-b -B --reason").operands:
                case ["add", folder, *_]:
                    folders.append(clean_name(resolve(folder, command.cwd)))
    # Git cannot make a worktree of a folder that has files in it, as one above the project does.
    return [folder for folder in folders[:_MOST_WORKTREES] if not is_under(action.place.project, folder)]
