"""A pane's monitor has no store, so it asks the service what a turn's snapshots showed."""

import json
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from seance.live.agent import LiveAgent
from seance.live.ask_service import ask_service
from seance.turns.headline import headline
from seance.turns.receipt import Receipt

QUESTION = "headlines"
FACTS_AWAITED, LOOK_AGAIN = 0.22, 0.02  # The news that a turn is done is never a quarter of a second late.


class Headline(NamedTuple):
    text: str
    has_reviews: bool


def headlines_of(agents: Iterable[LiveAgent], awaits_facts: Callable[[LiveAgent], bool]) -> str:
    """The service's answer: each agent's last turn with its headline, which is null until it is final."""
    answer: dict[str, Headline | None] = {}
    for agent in agents:
        is_awaited = awaits_facts(agent)
        if receipt := agent.session.latest_receipt():
            answer[_name(agent, receipt)] = None if is_awaited or not receipt.ending else _headline_of(receipt)
    return json.dumps(answer)


def final_headline(agent: LiveAgent, receipt: Receipt) -> Headline:
    """It is that of the log alone if no service follows the turn, or none has more to say in time."""
    give_up, own = time.monotonic() + FACTS_AWAITED, _headline_of(receipt)
    while (left := give_up - time.monotonic()) > 0 and (answer := ask_service(QUESTION, left)):
        if (told := json.loads(answer).get(_name(agent, receipt), own)) is not None:
            return Headline(*told)
        time.sleep(LOOK_AGAIN)
    return own


def _headline_of(receipt: Receipt) -> Headline:
    return Headline(headline(receipt), bool(receipt.review))


def _name(agent: LiveAgent, receipt: Receipt) -> str:
    return f"{agent.session.log.key} {receipt.started}"
