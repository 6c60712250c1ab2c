"""Reading a request's parameters and body. Whatever is wrong with them is answered with 400 and the reason."""

from http import HTTPStatus
from typing import Annotated, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from seance.agents import CLIENT_IDS
from seance.answering.request import Action
from seance.editing.muting import Scope
from seance.store.browsing import Span
from seance.text import cut
from seance.web.timeline import MOST_HOURS

_Shape = TypeVar("_Shape", bound=Struct)
_MOST_ITEMS, _MOST_BODY_BYTES = 200, 64 * 1024

_Text = Annotated[str, Meta(max_length=4200, description="at most 4200 characters")]
_AlertId = Annotated[str, Meta(pattern=r"^[0-9a-f]{12}\Z", description="an alert's id, which has 12 hex digits")]
_Client = Annotated[str, Meta(pattern=rf"^(|{'|'.join(CLIENT_IDS)})\Z", description=f"one of {', '.join(CLIENT_IDS)}")]
_Count = Annotated[int, Meta(ge=0, le=10**15, description="a whole number")]


class Paged(Struct, kw_only=True):
    offset: _Count = 0
    limit: Annotated[int, Meta(ge=1, le=_MOST_ITEMS, description=f"from 1 to {_MOST_ITEMS}")] = 50
    client: _Client = ""

    @property
    def span(self) -> Span:
        return Span(self.offset, self.limit)


class Search(Paged, kw_only=True):
    q: _Text = ""


class AlertSearch(Search, kw_only=True):
    severity: Literal["", "critical", "warning"] = ""
    show: Literal["open", "interrupting", "review", "quiet", "acknowledged", "muted", "all"] = "open"
    # Counting takes a pass over every alert, which a page of the latest does not.
    counted: Annotated[bool, Meta(description="true or false")] = True
    pin: _Text = ""


class Hours(Paged, kw_only=True):
    hours: Annotated[float, Meta(gt=0, le=MOST_HOURS, description=f"above 0 and at most {MOST_HOURS}")] = 4


class Turns(Paged, kw_only=True):
    pin: _Text
    # These ask for the number of a turn: the one with this alert, or with this line of this stored log.
    alert: _Text = ""
    log: _Count = 0
    line: _Count = 0


class Conversation(Turns, kw_only=True):
    turn: _Count


class Alerts(Struct):
    ids: Annotated[list[_AlertId], Meta(min_length=1, max_length=_MOST_ITEMS)]


class OneAlert(Struct):
    id: _AlertId


class AllAlerts(AlertSearch, kw_only=True):
    as_of: _Count  # from the list that the user saw


class NewMute(OneAlert):
    scope: Scope = Scope.TARGET


class OneAgent(Struct):
    id: _Text


class Answer(OneAgent):
    request: _Text  # the id of the one that was on the screen
    action: Action
    option: int = 0
    text: str = ""


def parameters(request: Request, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.convert(dict(request.query_params), shape, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, _in_words(request, shape)) from error


def _in_words(request: Request, shape: type[Struct]) -> str:
    """The first parameter that is wrong, and what it may be. A user can type these into the address bar."""
    for field in msgspec.structs.fields(shape):
        if (given := request.query_params.get(field.name)) is None:
            if field.required:
                return f"The address lacks `{field.name}`."
            continue
        try:
            msgspec.convert(given, field.type, strict=False)
        except msgspec.ValidationError:
            return f"`{field.name}` in the address must be {_allowed(field.type)}, not “{cut(given, 80)}”."
    return "The address is wrong."


def _allowed(kind: object) -> str:
    if get_origin(kind) is Literal:
        return f"one of {', '.join(filter(None, get_args(kind)))}"
    return str(get_args(kind)[1].description)


async def body(request: Request, shape: type[_Shape]) -> _Shape:
    content = b""
    try:
        async for part in request.stream():
            if len(content := content + part) > _MOST_BODY_BYTES:
                raise HTTPException(413, f"A request may hold at most {_MOST_BODY_BYTES // 1024} KiB.")
        return msgspec.json.decode(content, type=shape)
    except ClientDisconnect as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, "The request was cut short.") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"Bad request: {error}.") from error
