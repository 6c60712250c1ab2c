"""Storing what each agent is seen to do. Many logs show no wait, and none shows that its agent is still there."""

from contextlib import suppress
from typing import NamedTuple

from seance.events import State
from seance.live.agent import LiveAgent
from seance.live.matching import Evidence
from seance.sessions.past import Phase
from seance.store import Store
from seance.store.live import LivePhase, Stay, drop_old, end_phases, keep_phase, keep_stay, stays_of_launch
from seance.store.schema import StoreError
from seance.text import clean_name

# A wait is stored again after half its length so far, within these bounds. A kill loses no more of it than that.
_SOONEST_RENEWAL, _LATEST_RENEWAL = 1.0, 60.0
_FRESH = 600.0  # A stay that was stored this recently is not worth a write by a command that only reads.


class _Sighting(NamedTuple):
    stay: Stay
    phase: LivePhase
    is_sure: bool  # The session is known to be this launch's.


class PresenceRecorder:
    """A failed write is ignored, because it affects only the timeline and a row's counts."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sightings: dict[LiveAgent, _Sighting] = {}

    @property
    def deadline(self) -> float | None:
        return min(filter(None, (_renewal_due(one.phase) for one in self._sightings.values())), default=None)

    def note(self, agents: list[LiveAgent], now: float) -> None:
        for agent in self._sightings.keys() - agents:
            with suppress(StoreError):
                self._end(self._sightings.pop(agent), now, has_left=True)
        for agent in agents:
            with suppress(StoreError):
                self._follow(agent, now)

    def note_sessions(self, agents: list[LiveAgent], now: float) -> None:
        """For a command that looks once, and so sees no phase begin or end."""
        with suppress(StoreError):
            for agent in (agent for agent in agents if agent not in self._sightings and _is_sure(agent)):
                if (stay := self._stay_of(agent, now)).seen < now - _FRESH:
                    keep_stay(self._store, stay._replace(seen=now))

    def close(self, now: float) -> None:
        """A wait stays open, for the next follower to end."""
        with suppress(StoreError):
            for sighting in self._sightings.values():
                self._keep(sighting, now)

    def _follow(self, agent: LiveAgent, now: float) -> None:
        last, session_id, is_sure = self._sightings.get(agent), clean_name(agent.session_id), _is_sure(agent)
        is_same_stay = last and (last.stay.session_id, last.stay.pid, last.is_sure) == (session_id, agent.pid, is_sure)
        stay = last.stay if last and is_same_stay else self._stay_of(agent, now)
        if last and last.stay.session_id not in ("", session_id):
            stay = stay._replace(joined=now)
        started = max(agent.session.since or (agent.report and agent.report.since) or 0.0, stay.joined)
        phase = LivePhase(stay.agent, session_id, stay.cwd, agent.pid, _phase_of(agent), started, now, None)
        is_same_phase = last and is_same_stay and (last.phase.phase, last.phase.started) == (phase.phase, started)
        if last and is_same_phase and now < (_renewal_due(last.phase) or float("inf")):
            return
        self._sightings[agent] = sighting = _Sighting(stay, phase, is_sure)
        if not last:
            drop_old(self._store, now)
            end_phases(self._store, agent.pid, started)
        elif not is_same_phase:
            self._end(last, now, has_left=not is_same_stay)
        if not is_same_stay or phase.phase == Phase.WAITING:
            self._keep(sighting, now)

    def _stay_of(self, agent: LiveAgent, now: float) -> Stay:
        """One that is not stored began at the launch, or after the launch was last seen in another session."""
        launched, session_id = agent.launch.top.started, clean_name(agent.session_id)
        stored = stays_of_launch(self._store, agent.pid, launched)
        joined = min(now, max([launched, *(stay.seen for stay in stored)]))
        new = Stay(agent.client.id, session_id, clean_name(agent.cwd), agent.pid, launched, joined, 0.0)
        return next((stay for stay in stored if stay.session_id == session_id), new)

    def _keep(self, sighting: _Sighting, now: float) -> None:
        if sighting.is_sure:
            keep_stay(self._store, sighting.stay._replace(seen=now))
        if sighting.phase.phase != Phase.IDLE:
            keep_phase(self._store, sighting.phase._replace(seen=now))

    def _end(self, sighting: _Sighting, now: float, has_left: bool) -> None:
        if sighting.is_sure and has_left:
            keep_stay(self._store, sighting.stay._replace(seen=now))
        if sighting.phase.phase != Phase.IDLE:
            keep_phase(self._store, sighting.phase._replace(seen=now, ended=now))
            end_phases(self._store, sighting.phase.pid, now)


def _renewal_due(phase: LivePhase) -> float | None:
    pause = min(max((phase.seen - phase.started) / 2, _SOONEST_RENEWAL), _LATEST_RENEWAL)
    return phase.seen + pause if phase.phase == Phase.WAITING else None


def _phase_of(agent: LiveAgent) -> Phase:
    state, ended = agent.session.status.state, agent.session.tracker.ending
    return Phase.of(state, ended.ending if ended and state is State.IDLE else None)


def _is_sure(agent: LiveAgent) -> bool:
    return bool(agent.session_id) and agent.match.evidence not in (Evidence.GUESSED, Evidence.SERVED)
