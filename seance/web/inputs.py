"""Reading a request's parameters and body. Whatever is wrong with them is answered with 400 and the reason."""

from http import HTTPStatus
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from seance.agents import CLIENT_IDS
from seance.store.browsing import Span
from seance.web.timeline import MOST_HOURS

_Shape = TypeVar("_Shape", bound=Struct)
_MOST_ITEMS, _MOST_BODY_BYTES = 200, 64 * 1024

_Text = Annotated[str, Meta(max_length=4200)]
_AlertId = Annotated[str, Meta(pattern=r"^[0-9a-f]{12}\Z")]


class Paged(Struct, kw_only=True):
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0
    limit: Annotated[int, Meta(ge=1, le=_MOST_ITEMS)] = 50
    client: _Text = ""

    def __post_init__(self) -> None:
        if self.client not in ("", *CLIENT_IDS):
            raise ValueError(f"`client` must be one of {', '.join(CLIENT_IDS)}")

    @property
    def span(self) -> Span:
        return Span(self.offset, self.limit)


class Search(Paged, kw_only=True):
    q: _Text = ""


class AlertSearch(Search, kw_only=True):
    severity: Literal["", "critical", "warning"] = ""
    show: Literal["open", "interrupting", "quiet", "acknowledged", "all"] = "open"
    counted: bool = True  # Counting takes a pass over every alert, which a page of the latest does not.
    pin: _Text = ""


class Hours(Paged, kw_only=True):
    hours: Annotated[float, Meta(gt=0, le=MOST_HOURS)] = 4


class Turns(Paged, kw_only=True):
    pin: _Text
    # These ask for the number of a turn: the one with this alert, or with this line of this stored log.
    alert: _Text = ""
    log: Annotated[int, Meta(ge=0, le=10**15)] = 0
    line: int = 0


class Conversation(Turns, kw_only=True):
    turn: int


class Alerts(Struct):
    ids: Annotated[list[_AlertId], Meta(min_length=1, max_length=_MOST_ITEMS)]


class OneAlert(Struct):
    id: _AlertId


class OneAgent(Struct):
    id: _Text


def parameters(request: Request, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.convert(dict(request.query_params), shape, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"Bad parameter: {error}.") from error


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
