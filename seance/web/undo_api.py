"""A turn's changes, and undoing them. Every function may block, so each is called on a worker thread."""

from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from seance.errors import UserError
from seance.reports.change_set import ChangeSet
from seance.reports.chosen_turn import turn_in_session
from seance.service.undoing import Undo
from seance.store import Store
from seance.text import cut
from seance.web.page_api import find_alert
from seance.web.shapes import Json

_LINES_SHOWN, _LINE_BYTES = 3000, 2000
_Number = Annotated[int, Meta(ge=0, le=10**15)]


class WhichTurn(Struct):
    """There is no default, since the last turn can become another between a preview and its answer."""

    pin: Annotated[str, Meta(max_length=4200)] = ""
    turn: _Number = 0
    alert: Annotated[str, Meta(pattern=r"^([0-9a-f]{12})?\Z")] = ""
    reverse: _Number = 0  # the number of an earlier undo


def changes(asked: WhichTurn) -> Json:
    found = _find(asked)
    lines = [{"kind": kind, "text": cut(text, _LINE_BYTES)} for kind, text in islice(found.diff(), _LINES_SHOWN + 1)]
    diff = {"files": found.public_files(), "lines": lines[:_LINES_SHOWN], "is_cut": len(lines) > _LINES_SHOWN}
    return found.public_fields() | diff


def preview(asked: WhichTurn) -> Json:
    undo = Undo.prepare(_find(asked))
    return {"heading": undo.of.heading, "lines": list(undo.preview()), "question": undo.question}


def undo(asked: WhichTurn) -> Json:
    undone = Undo.prepare(_find(asked)).perform()
    return undone.public_fields() | {"lines": list(undone.lines())}


def _find(asked: WhichTurn) -> ChangeSet:
    with Store.existing() as store:
        match bool(asked.pin), bool(asked.turn), bool(asked.alert), bool(asked.reverse):
            case True, True, False, False:
                return ChangeSet.of_turn(store, turn_in_session(store, asked.pin, asked.turn))
            case False, False, True, False:
                return ChangeSet.of_alert(store, find_alert(store, asked.alert))
            case False, False, False, True:
                return ChangeSet.of_undo(store, asked.reverse)
    raise UserError("Give `pin` and `turn`, or `alert`, or `reverse`.")
