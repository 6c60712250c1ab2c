"""Telling when a live agent changes a file that another live agent has changed and not committed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from seance.alerts import Alert, make_id
from seance.checkouts.checkout import Checkout, GitError
from seance.events import Outcome
from seance.ignores import is_ignored
from seance.reasons import Reason
from seance.settings import Settings
from seance.shell.actions import Place
from seance.store import Store, snapshots
from seance.store.edits import last_named, pin_of
from seance.store.erasing import Name
from seance.store.recording import save_from_checkout
from seance.store.snapshots import Moment
from seance.store.turns import alerts_about, last_line_of
from seance.text import clean, clean_name
from seance.text.times import format_time
from seance.worktrees import checkout_of

_RULE, _MOST_FILES = "agents_collided", 50


class Worker(NamedTuple):
    """A live agent's session, and the checkout that it works in."""

    name: Name
    client_name: str
    checkout: Checkout
    log: str  # its key
    cwd: str

    def __str__(self) -> str:
        return f"{self.client_name} ({pin_of(*self.name)})"


def report_collisions(store: Store, settings: Settings, own: Worker, started: float, others: Sequence[Worker]) -> None:
    """`started` is that of `own`'s turn. The store must hold its log as it stands."""
    mine = _changed_by(store, own, started)
    for other in others:
        pair = make_id(*sorted(pin_of(*worker.name) for worker in (own, other)))
        earlier = alerts_about(store, _RULE, pair)
        told = {path for alert in earlier for path in alert.evidence.split("\n")}
        theirs = {path: time for path, time in _changed_by(store, other).items() if time < mine.get(path, 0.0)}
        if not (untold := {path: theirs[path] for path in sorted(theirs)[:_MOST_FILES] if path not in told}):
            continue
        with suppress(GitError):
            paths = list(_uncommitted(store, own, other.checkout, untold))
            if paths and (alert := _alert(settings, own, other, paths, max(map(mine.__getitem__, paths)))):
                is_same_checkout = own.checkout == other.checkout
                alert = alert._replace(id=make_id(pair, paths[0]), target=pair, line=last_line_of(store, own.log))
                alert = alert.judged(Reason.COLLIDES if is_same_checkout else Reason.WILL_CONFLICT)
                if earlier and is_same_checkout:
                    alert = alert.judged(Reason.ALREADY_COLLIDED, earlier[0].id)
                store.change(partial(save_from_checkout, alerts=[alert]))


def _changed_by(store: Store, worker: Worker, since: float = 0.0) -> dict[str, float]:
    """When it last changed each file of its checkout. A sub-agent's own worktree is no part of that."""
    with store.connection() as database:
        changed = {path: time for path, time in last_named(database, worker.name, since).items() if time}
    for started, turn in snapshots.settled_turns(store, worker.name).items():
        if started >= since:  # Of a file that two commands could have written, it is not known that both did.
            changed = {file.path: turn.ended for file in turn.facts.files if not file.by} | changed
    root = worker.checkout.root
    real = {os.path.realpath(path): time for path, time in changed.items()}
    return {os.path.relpath(path, root): time for path, time in real.items() if _root_of(path) == root}


def _root_of(path: str) -> str:
    while not os.path.isdir(path := os.path.dirname(path)):
        pass
    return checkout_of(path).worktree


def _uncommitted(store: Store, own: Worker, checkout: Checkout, changed: dict[str, float]) -> Iterator[str]:
    """The files whose change at that time is in no commit, and has not been put back."""
    differing, since = checkout.uncommitted(), snapshots.taken_since(store, own.name, min(changed.values()))
    starts = [kept.snapshot for kept in since if kept.moment == Moment.START and kept.snapshot.checkout == checkout]
    for path, time in changed.items():
        # In a shared checkout, the second agent's change may be all that differs, or may have undone the first's.
        seen = [path in start.files or path in start.left_out for start in starts if time <= start.began]
        if all(seen or [path in differing]) and not _is_committed_since(checkout, path, time):
            yield path


def _is_committed_since(checkout: Checkout, path: str, time: float) -> bool:
    """A commit's time is in whole seconds, and that of the reflog's file is finer."""
    with suppress(OSError):
        if os.path.getmtime(os.path.join(checkout.git_dir, "logs/HEAD")) < time:
            return False
    last_commit = ("log", "-1", "--format=%ct", "--ignore-missing", "HEAD")  # A new repository has none.
    return int(checkout.git("--literal-pathspecs", *last_commit, "--", path) or 0) >= int(time)


def _alert(settings: Settings, own: Worker, other: Worker, paths: list[str], time: float) -> Alert | None:
    # The rules are slow to load, and a loop may never need them.
    from seance.rules import RULES
    from seance.rules.engine import hit_of
    from seance.rules.registry import Finding, listed

    where = "" if own.checkout == other.checkout else f" in the worktree {other.checkout.root}"
    what = f"{own} changed {listed(paths)}, which {other} has changed{where} and not committed."
    rule, files = RULES[_RULE], [clean_name(os.path.join(own.checkout.root, path)) for path in paths]
    if not (hit := hit_of(rule, Finding(what), "", Place.of(own.cwd), settings.rules)):
        return None
    alert = Alert(
        id="",
        rule=rule.id,
        severity=str(hit.severity),
        title=rule.past_title,
        detail=clean(f"{what} {rule.why}", 900),
        agent=own.name[0],
        session_id=own.name[1],
        cwd=clean_name(own.cwd),
        path=files[0],
        command=None,
        outcome=str(Outcome.DONE),
        timestamp=format_time(time),
        evidence="\n".join(map(clean_name, paths)),
        log=own.log,
        line=0,
        time=time,
        files="\n".join(files),
    )
    return None if is_ignored(alert, settings.rules) else alert
