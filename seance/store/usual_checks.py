"""Which checks agents run in a project, going by its stored turns."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from seance.store import Store
from seance.turns.checks import CheckKind, RunResult, Verdict
from seance.turns.standing import Usual, UsualCheck
from seance.worktrees import checkout_of

_REMEMBERED = 30 * 86400
_LATEST, _SHARE = 20, 1 / 3  # A check is usual if it was in this share of the latest turns that ran any.
# A project is a folder, or the same folder in another worktree of its repository.
_QUERY = """
    SELECT t.started, t.checks FROM sessions s
    CROSS JOIN logs l ON l.session = s.id CROSS JOIN turns t ON t.log = l.id
    WHERE +s.last_active >= ?1 AND t.checks != ''
        AND (s.cwd = ?2 OR (s.repository = nullif(?3, '') AND substr(s.cwd, length(s.worktree) + 1) = ?4))
    ORDER BY t.started"""


def commands_of(runs: Iterable[RunResult]) -> str:
    """The value of a turn's `checks` column."""
    commands = {run.kind: run.to_repeat for run in runs if run.verdict is not Verdict.UNKNOWN}
    return json.dumps(commands) if commands else ""


class UsualChecks:
    """Each project is read once, for all the turns from `since` on."""

    def __init__(self, store: Store, since: float) -> None:
        self._store, self._since = store, since
        self._turns: dict[str, list[tuple[float, str]]] = {}

    def before(self, project: str, moment: float) -> Usual:
        if project not in self._turns:
            worktree, repository = checkout_of(project)
            place = (project, repository, project[len(worktree) :])
            self._turns[project] = list(self._store.rows(_QUERY, self._since - _REMEMBERED, *place))
        earlier = self._turns[project][: bisect_left(self._turns[project], (moment,))]
        latest = [json.loads(checks) for started, checks in earlier[-_LATEST:] if started > moment - _REMEMBERED]
        times = Counter(kind for checks in latest for kind in checks)
        commands = {kind: command for checks in latest for kind, command in checks.items()}
        return tuple(
            UsualCheck(kind, commands[kind]) for kind in CheckKind if times[kind] >= (_SHARE * len(latest) or 1)
        )
