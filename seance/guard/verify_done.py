"""`[guard] verify_done`: sending an agent back for a false claim, or for a check that failed or was skipped."""

import os
import time
from collections import deque
from contextlib import suppress
from functools import partial

from seance.agents import get_client
from seance.agents.base import Log
from seance.agents.hooks import SENT_BACK, HookEvent
from seance.checkouts.snapshots import Snapshot
from seance.indexer.named import history_of
from seance.live.trees import code_written, look_at, tree_of
from seance.paths import Home
from seance.rules.engine import hit_of
from seance.rules.registry import Finding, quote
from seance.rules.turn_rules import UNSUPPORTED_CLAIM, failed_run_in_words
from seance.sessions.discovery import Discovery
from seance.sessions.past import PastSession, subagent_work
from seance.sessions.reader import read_last_turn
from seance.settings import Settings
from seance.shell.actions import Place
from seance.store import Store
from seance.store.edits import named_by_others
from seance.store.snapshots import TurnKey, is_watched
from seance.store.turns import work_since
from seance.store.usual_checks import UsualChecks
from seance.text import clean, clean_name
from seance.text.prose import closing_request, is_offer
from seance.turns.checks import Verdict
from seance.turns.claims import admits_trouble, refutation_of
from seance.turns.edits import is_source
from seance.turns.receipt import evidence_of
from seance.turns.standing import Evidence, Tree, standing_after
from seance.turns.turn import Turn

_LOG_LAG, _PAUSE = 0.5, 0.05


def objection_to_stopping(log: Log, event: HookEvent, home: Home, settings: Settings) -> str:
    """What to tell the agent. It is empty if the agent may stop."""
    with suppress(FileNotFoundError):
        session_id, turn = _last_turn(log, event.said)
        if turn:
            key = TurnKey(log.client, clean_name(session_id), turn.started)
            objection = _false_claim(turn, turn.project or event.cwd, settings) or _undone(
                turn, key, log, home, settings
            )
            return objection and clean(f"{SENT_BACK} {objection}")
    return ""


def _false_claim(turn: Turn, project: str, settings: Settings) -> str:
    if not (found := refutation_of(turn)):
        return ""
    hit = hit_of(UNSUPPORTED_CLAIM, Finding(found.claim), found.command, Place.of(project), settings.rules)
    return (
        f"you said {quote(found.claim)}, but your last run, {failed_run_in_words(found.command, found.failure)},"
        " so fix that and run it again, or tell the user that it fails."
        if hit and not hit.is_muted
        else ""
    )


def _undone(turn: Turn, key: TurnKey, log: Log, home: Home, settings: Settings) -> str:
    """An agent that changed no code, that has told the user what is amiss or that needs an answer may stop."""
    work, said = turn.work(), turn.closing_words
    if (
        not work.upsets.has_any
        or admits_trouble(said)
        or ((question := closing_request(said)) and not is_offer(question))
    ):
        return ""
    # The store may not have the turn's end, so it is asked only about history, sub-agents and snapshots.
    with history_of([log], Discovery(home, settings.roots), settings, lambda _: None) as store:
        helpers = subagent_work(get_client(log.client), log, key.session_id, turn.started, partial(work_since, store))
        evidence, tree = evidence_of([work, *helpers], None), Tree()
        if is_watched(store, key) and (now := look_at(turn.project, settings.snapshots)):
            evidence, tree = _held_against(now, evidence, store, key, log)
        usual = UsualChecks(store, turn.started).before(work.project, turn.started)
    checks, not_run, _ = standing_after([evidence], tree, usual)
    failed = [check for check in checks if check.verdict is Verdict.FAILED and evidence.changed_code]
    faults = [f"{quote(check.command)} failed" for check in failed]
    faults += (f"{quote(check.command)} has not run since your last edit" for check in not_run)
    return f"{'; '.join(faults)}. Get each to pass, or tell the user why you cannot." if faults else ""


def _held_against(now: Snapshot, own: Evidence, store: Store, key: TurnKey, log: Log) -> tuple[Evidence, Tree]:
    """An earlier turn's run counts if the code is back to what it saw, as after `git stash pop`."""
    earlier = [run for work in work_since(store, log, 0.0) or () for run in work.runs if run.started[0] < key.started]
    tree = tree_of(store, key[:2], [*earlier, *own.runs], now)
    runs = [*(run for run in earlier if (run.key, True) in tree.tested), *own.runs]
    return own._replace(runs=runs, tree=Tree(changed_code=_has_written_source(store, key, now) or None)), tree


def _has_written_source(store: Store, key: TurnKey, now: Snapshot) -> bool:
    """Whether some was written during the turn, as by a script, and no other agent's log accounts for it."""
    with store.connection() as database:
        others = named_by_others(database, key[:2], key.started, now.ended)
    theirs = {os.path.realpath(edit.path) for edits in others.values() for edit in edits}
    written = (os.path.join(now.root, path) for path in code_written(now, key.started))
    return any(is_source(path, or_data=False) and path not in theirs for path in written)


def _last_turn(log: Log, said: str) -> tuple[str, Turn | None]:
    """With its session's id. Where the payload lacks the closing message, the log is given a moment to catch up."""
    client, give_up = get_client(log.client), time.monotonic() + _LOG_LAG
    while True:
        session, reader = PastSession(log, client), read_last_turn(log, client)
        deque(session.turns(reader), maxlen=0)
        session.close_on(reader.parser, said)
        if said or (session.turn and session.turn.has_answered) or time.monotonic() >= give_up:
            return reader.parser.session_id, session.turn
        time.sleep(_PAUSE)
