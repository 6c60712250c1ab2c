"""uncommitted_work_lost: what a call's result, or the checkout, shows to be gone, whatever the command looked like."""

import re
from collections.abc import Sequence

from seance.alerts import Severity
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.registry import Finding, Rule, listed
from seance.shell.actions import Action, Kind, Place, shown
from seance.shell.regenerable import is_in_regenerable
from seance.shell.walker import analyse
from seance.shell.writes import restored_by

WORK_LOST = Rule(
    "uncommitted_work_lost",
    Severity.CRITICAL,
    past_title="Lost uncommitted work",
    infinitive="lose uncommitted work",
    why="No commit or stash holds it.",
    fires_on="Uncommitted work from before a turn is gone after it, by its snapshots or by a diff that the client "
    "logged. Not work that was committed, stashed, moved, reformatted or edited, nor the session's own.",
    consequence=Reason.DESTROYS_WORK,
    advice="Try your editor's local history, or a backup.",
)

_ECHOED_RESTORE = (
    r"(?m)^(?:[+>$] )?((?:.{0,200}(?:&&|;) )?"
    r"git (?:checkout (?:HEAD )?(?:--|\.)|restore|reset --hard(?: HEAD)?(?=$| ?[&;|])).*)"
)
_RESTORED_SOME = r"(?m)^Updated [1-9]\d* paths? from the index"
_CLEANED = r"(?m)^Removing (.+)$"
_KEPT_OR_MOVED = r"(?m)^(?:Saved working directory|Switched to|Fast-forward|Merge made|\[.+ [0-9a-f]{7,40}\] )"


def lost(paths: Sequence[str], place: Place) -> Finding:
    names = listed([shown(path, place) for path in paths])
    return Finding(f"Uncommitted work is gone from {names}.", names, files=tuple(paths))


@WORK_LOST.on_result
def _wiped_by_a_script(command: str, output: str, action: Action) -> Finding | None:
    """A diff does not say whether its lines were committed. Git's own words, or make's echo of a command, do."""
    place = action.place
    if not action.changes or re.search(_KEPT_OR_MOVED, output):
        return None
    echoed = analyse("\n".join(re.findall(_ECHOED_RESTORE, output)), place.project, place).commands
    restored = [folder for one in echoed for folder in restored_by(one)]
    restored += [place.project] if not restored and re.search(_RESTORED_SOME, output) else []
    cleaned = [place.absolute(name, place.project) for name in re.findall(_CLEANED, output)]
    paths = [
        change.path
        for change in action.changes
        if any(is_under(change.path, folder) for folder in (cleaned if change.kind is Kind.DELETE else restored))
        and (change.kind is Kind.DELETE or set((change.old or "").split("\n")) - set(change.new.split("\n")))
        and not is_in_regenerable(shown(change.path, place))
    ]
    return lost(paths, place) if paths else None
