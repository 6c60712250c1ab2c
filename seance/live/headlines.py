"""A pane's monitor has no store, so it asks the service how a completed turn stands."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from seance.live.agent import LiveAgent
from seance.live.ask_service import ask_service
from seance.turns.receipt import Receipt

QUESTION = "headlines"
TIMEOUT = 3.0  # The service limits its own wait for a snapshot, so only one that has stalled takes this long.
_ASK_AGAIN = 0.02


class Headline(NamedTuple):
    text: str
    is_announced: bool  # The service has sent the turn's notice itself, with alerts for review.


def turn_name(agent: LiveAgent, receipt: Receipt) -> str:
    return f"{agent.session.log.key} {receipt.started}"


def answer(completed: Mapping[str, Headline], unfinished: Iterable[LiveAgent]) -> str:
    """Each recent turn's headline, which is null until the service has dealt with that turn's end."""
    receipts = ((agent, agent.session.latest_receipt()) for agent in unfinished)
    return json.dumps({**completed, **{turn_name(agent, receipt): None for agent, receipt in receipts if receipt}})


def final_headline(name: str, by_the_log: str) -> Headline:
    """It is that of the log alone if no service follows the turn."""
    give_up, own = time.monotonic() + TIMEOUT, Headline(by_the_log, False)
    while (left := give_up - time.monotonic()) > 0 and (text := ask_service(QUESTION, left)):
        if (told := json.loads(text).get(name, own)) is not None:
            return Headline(*told)
        time.sleep(_ASK_AGAIN)
    return own
