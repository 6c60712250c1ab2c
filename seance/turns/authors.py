"""Who made a change that two snapshots show. Logs name some files, and a file's own time speaks for the rest."""

from collections.abc import Sequence
from typing import NamedTuple

from seance.linux.birth import FILE_CLOCK_LAG
from seance.paths import is_under
from seance.turns.files import SOMEONE_ELSE, Edit
from seance.turns.spans import SLACK, Span, covers


class Actor(NamedTuple):
    """What one agent did between the snapshots."""

    pin: str
    edits: Sequence[Edit] = ()  # of the files that its calls name
    spans: Sequence[Span] = ()  # of the calls that could write any file

    def last_named(self, paths: Sequence[str]) -> float:
        """When its last call that names one of these ended, or else 0."""
        return max((edit.ended for edit in self.edits for path in paths if is_under(path, edit.path)), default=0.0)


class Authorship(NamedTuple):
    is_own: bool
    other: str = ""  # who made it if the turn did not, or who may have had a hand in it if the turn did


def author_of(paths: Sequence[str], written: tuple[float, float], own: Actor, others: Sequence[Actor]) -> Authorship:
    """The file was last written between the two times of `written`. A renamed one has two `paths`."""
    earliest, latest = written
    named, (their_time, their_pin) = (
        own.last_named(paths),
        max([(0.0, ""), *((o.last_named(paths), o.pin) for o in others)]),
    )
    for slack in (FILE_CLOCK_LAG, SLACK):  # A call that was running is likelier than one that just missed.
        could_have = covers(own.spans, earliest - slack, latest + slack)
        rival = next((other.pin for other in others if covers(other.spans, earliest - slack, latest + slack)), "")
        if could_have or rival:
            break
    if their_time:  # The turn has a share only if it names the file too, or wrote it again afterwards.
        return Authorship(bool(named) or (could_have and earliest > their_time + SLACK), their_pin)
    if named and earliest <= named + SLACK:
        return Authorship(True)
    return Authorship(bool(named) or could_have, rival or ("" if could_have else SOMEONE_ELSE))
