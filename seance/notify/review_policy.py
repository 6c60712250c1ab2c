"""Deciding when an alert for review is announced: once, at its turn's end or after a timeout."""

from collections.abc import Callable, Collection, Sequence

from seance.alerts import Alert
from seance.events import State
from seance.live.agent import LiveAgent
from seance.store import Store
from seance.store.reviews import Review, mark_told, untold_reviews

LONGEST_WAIT = 15 * 60.0


class ReviewPolicy:
    """An alert that is taken counts as announced, also after a restart. Call `take_due` again by `deadline`."""

    def __init__(self, store: Store, is_news: Callable[[Alert], bool]) -> None:
        self._store, self._is_news = store, is_news
        self._waiting: list[Review] = []
        self._generation: object = None

    @property
    def deadline(self) -> float | None:
        return min((review.alert.time + LONGEST_WAIT for review in self._waiting), default=None)

    def take_for(self, agent: LiveAgent) -> list[Alert]:
        """Those that belong in the notice of this agent's turn, which has just ended."""
        return self._take([review for review in self._untold() if review.session_id in agent.session_ids])

    def take_due(self, now: float, agents: Sequence[LiveAgent] | None, but: Collection[LiveAgent] = ()) -> list[Alert]:
        """Those that no notice has carried. The agents in `but` have one coming. None means that none is followed."""
        held = {session_id for agent in but for session_id in agent.session_ids}
        due = (review for review in self._untold() if _is_due(review, now, agents))
        return self._take([review for review in due if review.session_id not in held or _is_overdue(review, now)])

    def pass_over_history(self, now: float, agents: Sequence[LiveAgent]) -> None:
        """Mark the alerts in the history as announced, unless their turn is still open."""
        history = (review for review in untold_reviews(self._store) if not self._is_news(review.alert))
        mark_told(self._store, [review.alert for review in history if _is_due(review, now, agents)])
        self._generation = None

    def _untold(self) -> list[Review]:
        if (generation := self._store.generation()) != self._generation:
            self._generation = generation
            self._waiting = [review for review in untold_reviews(self._store) if self._is_news(review.alert)]
        return self._waiting

    def _take(self, reviews: list[Review]) -> list[Alert]:
        alerts = {review.alert.id: review.alert for review in reviews}  # A fork's log holds a copy.
        mark_told(self._store, alerts.values())
        self._waiting = [review for review in self._waiting if review.alert.id not in alerts]
        return list(alerts.values())


def _is_overdue(review: Review, now: float) -> bool:
    return now >= review.alert.time + LONGEST_WAIT


def _is_due(review: Review, now: float, agents: Sequence[LiveAgent] | None) -> bool:
    if _is_overdue(review, now):
        return True
    agent = next((agent for agent in agents or () if agent.session.session_id == review.session_id), None)
    if not agent:  # One that was followed has since exited, died or gone on to another session.
        return review.has_ended or (review.was_followed and agents is not None)
    session, raised = agent.session, review.alert.time
    if session.status.state is State.IDLE:  # The store may have read further than the live table.
        return review.has_ended or (session.since or 0.0) >= raised
    return review.has_ended and bool(session.turn and session.turn.started > raised)
