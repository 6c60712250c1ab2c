"""Which agent the `answer` command is for."""

import os

from seance.answering.keyboard import TURNED_OFF
from seance.answering.reading import request_of
from seance.answering.request import AnswerError, Request, StaleRequestError
from seance.events import State
from seance.linux.processes import read_process
from seance.live.inside_agent import refuse_inside_agent
from seance.live.jump import choose, describe, only
from seance.live.rows import AgentRow
from seance.settings import Settings
from seance.store import Store
from seance.store.answers import answers_in


def waiting_agent(
    rows: list[AgentRow], name: str | None, settings: Settings, is_unseen: bool
) -> tuple[AgentRow, Request]:
    """An answer that is given before the request is shown must have only one request that it can be meant for."""
    refuse_inside_agent("answer a request")
    if not settings.can_answer:
        raise AnswerError(TURNED_OFF)
    # A row can lag behind its pane, so an agent at work is looked at too.
    named = (
        [row for row in rows if row.needs_user or row.state is State.RUNNING] if name is None else [choose(rows, name)]
    )
    if not (requests := {row: request for row in named if (request := request_of(row, settings))}):
        if name is None:
            raise AnswerError("No agent waits for an answer.")
        raise AnswerError(f"{describe(named[0])} {'has gone' if named[0].is_gone else 'has nothing to answer'}.")
    row = only(list(requests)) if is_unseen else min(requests, key=lambda row: bool(requests[row].obstacle))
    if is_unseen and any(map(_was_answered_since_we_began, named)):
        raise StaleRequestError("Another answer came first, so nothing was typed.")
    return row, requests[row]


def _was_answered_since_we_began(row: AgentRow) -> bool:
    """Of two commands that one double press starts, the slower would otherwise answer the next request."""
    own = read_process(os.getpid())
    with Store.existing() as store:
        return any(own and one.seen >= own.started for one in answers_in(store, row.agent, row.session_id))
