"""`observe` and its verbs. The group owns every flag, so that each is accepted before or after any verb."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any, NoReturn

import click

from seance.agents import CLIENT_IDS
from seance.cli.common import discover, json_option
from seance.errors import OutputError, UserError, explain, reason
from seance.observer import control
from seance.observer.choice import locate, whoami
from seance.observer.delivery import write_digest
from seance.observer.engagement import clear_counts
from seance.observer.positions import ReadPositions
from seance.observer.rendering import as_json, as_json_line, pin_of
from seance.observer.request import BLOCKED, CONFIRMED_COMPLETION, OBSERVATION, DeclinedError, DigestRequest
from seance.observer.schema import Mode, Reply, WatcherStatus
from seance.sessions.ids import split_pin
from seance.settings import load_settings
from seance.text import clean
from seance.text.times import now

_WATCH_VERBS = ("watch", "catch-up-then-watch")
_PRINTS_EVENTS = "observe.prints_events"  # a key of click's `Context.meta`


class _ObserveGroup(click.Group):
    """A usage error exits 1, because click's own code, 2, here means that no session matches."""

    allow_interspersed_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_PRINTS_EVENTS] = self._is_json_watch(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _fail(ctx, error.format_message())

    def _is_json_watch(self, args: list[str]) -> bool:
        """The answer is needed even for a command line that click refuses."""
        options = (param for param in self.params if isinstance(param, click.Option))
        takes_value = {name for option in options if not option.is_flag for name in option.opts}
        words = {word for before, word in pairwise(["", *args]) if before not in takes_value}
        verbs = words & self.commands.keys()
        return "--json" in words and (not verbs.isdisjoint(_WATCH_VERBS) if verbs else "--watch" in words)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args == ["watch-ctl"] and not ctx.resilient_parsing:  # The contract makes this a request for help.
            print(ctx.get_help())
            ctx.exit()
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        try:
            try:
                super().invoke(ctx)
            except DeclinedError as declined:
                lines = (clean(line, lines=True) for line in (str(declined), *declined.details))
                _answer(ctx.obj, declined.payload, *lines)
                sys.exit(declined.exit_code)
        except click.UsageError as error:
            level = error.ctx and error.ctx.command
            verbs = f" The verbs are {', '.join(level.commands)}." if isinstance(level, click.Group) else ""
            _fail(ctx, error.format_message() + verbs)
        except UserError as error:
            _fail(ctx, str(error))
        except OSError as error:
            is_output = isinstance(error, OutputError | BrokenPipeError)
            _fail(ctx, f"Cannot write the digest: {reason(error)}" if is_output else explain(error))


def _fail(ctx: click.Context, message: str) -> NoReturn:
    """A program that follows a watch reads only its events, so the failure is told there too."""
    if ctx.meta[_PRINTS_EVENTS]:
        with suppress(OSError):
            _write(as_json_line({"type": "error", "ts": now(), "message": clean(message)}))
    print(f"[session-observer] {clean(message)}", file=sys.stderr)
    sys.exit(1)


def _write(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would try it again at exit.
        raise


def _answer(request: DigestRequest, reply: Reply, *lines: str) -> None:
    _write(as_json(reply) if request.as_json else "".join(f"{line}\n" for line in lines))


def _time_option(name: str, default: float | None, zero: float | None, summary: str) -> Callable[[Any], Any]:
    """As in session-observer, a value that is not a number means the default. `zero` is what 0 means."""

    def convert(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
        return (float(value) or zero) if value and re.fullmatch(r"[0-9]{1,9}\.?[0-9]*|\.[0-9]+", value) else default

    return click.option(name, callback=convert, metavar="N", help=f"{summary} ({default or 'never'}).")


def _reader_name(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"\w[\w.:@-]{0,79}", value):
        raise click.BadParameter("use up to 80 letters, digits and . _ : @ -, starting with a letter or digit.")
    return value


@click.group(
    cls=_ObserveGroup,
    invoke_without_command=True,
    subcommand_metavar="VERB",
    epilog="Example: seance-monitor observe catch-up --runtime codex --include-alerts",
)
@click.option(
    "--runtime",
    type=click.Choice(["auto", "both", *CLIENT_IDS]),
    default="auto",
    metavar="CLIENT",
    help="A client's id, or auto. A watch also takes both, as session-observer's does.",
)
@click.option("--cwd", type=click.Path(), help="The project (default: this folder).")
@click.option("--session", metavar="PIN", help="Read exactly this session: <client>:<id>.")
@click.option("--snippet", help="Consider only sessions that hold this text.")
@click.option(
    "--reader", default="default", callback=_reader_name, metavar="NAME", help="Keep read positions under this name."
)
@json_option
@click.option("--include-tools", is_flag=True, help="Add tool calls.")
@click.option("--include-tool-results", is_flag=True, help="Add tool results.")
@click.option("--include-command-messages", is_flag=True, help="Add slash commands and shell escapes.")
@click.option("--include-alerts", is_flag=True, help="Add the alerts raised in the same range.")
@click.option("--include-receipts", is_flag=True, help="Add the receipts of the last 20 turns in the same range.")
@click.option("--debug", is_flag=True, help="Add tool calls and results.")
@click.option("--max-turns", type=click.IntRange(0), metavar="N", help="Keep the last N groups of entries.")
@click.option("--max-bytes", type=click.IntRange(0), metavar="N", help="Print at most N bytes.")
@click.option("--mark-read", is_flag=True, help="With review, save the position too.")
@click.option(
    "--projection",
    type=click.Choice([OBSERVATION, CONFIRMED_COMPLETION]),
    default=OBSERVATION,
    help="In a schema 2 digest, also show open turns, or only closed ones.",
)
@click.option("--watch", is_flag=True, help="The same as the verb watch.")
@_time_option("--poll-sec", 2, 2, "How often a watch looks where inotify cannot tell it")
@_time_option("--debounce-sec", 2, 0, "How long a log must be quiet before its news is shown")
@_time_option("--max-pending-sec", 30, 30, "The longest that a delta waits")
@_time_option("--max-runtime-min", None, None, "Stop watching after this long")
@_time_option("--heartbeat-sec", 120, None, "The time between heartbeats; 0 for none")
@click.option("--until-stopped", "--interactive", "until_stopped", is_flag=True, help="Ignore --max-runtime-min.")
@click.option("--quiet-empty", is_flag=True, help="Hide deltas that hold no entries.")
@click.option("--strict-baseline", is_flag=True, help="Fail rather than skip unread records.")
@click.option("--event-log", metavar="NAME", help="Append events to this file in the observer's state folder.")
@click.option("--pid", type=click.IntRange(1), help="The watcher that watch-ctl speaks to.")
@click.pass_context
def command(ctx: click.Context, /, cwd: str | None, watch: bool, **fields: Any) -> None:
    """Give one agent a digest of another's conversation."""
    if not (ctx.invoked_subcommand or watch):
        ctx.fail("A verb is missing.")
    settings, folder = load_settings(CLIENT_IDS), os.path.abspath(os.path.expanduser(cwd or "."))
    request = DigestRequest(discover(settings, warn=lambda _: None), settings, folder, cwd is not None, **fields)
    if request.runtime == "both" and ctx.invoked_subcommand not in (None, *_WATCH_VERBS, "watch-ctl"):
        raise UserError("--runtime both is for watches only.")
    ctx.obj = request._replace(include_tools=True, include_tool_results=True) if request.debug else request
    if not ctx.invoked_subcommand:
        ctx.invoke(_watch)


@command.command("review", help="Digest the whole conversation.")
@click.pass_obj
def _digest(request: DigestRequest, mode: Mode = "review") -> None:
    digest = write_digest(request, mode, _write)
    for warning in digest["warnings"]:
        if warning.startswith("Not understood"):
            print(f"[session-observer] {warning}", file=sys.stderr)
    if "cursorEvidence" in digest and digest["cursorEvidence"]["status"]["delivery"] == "uncertain":
        sys.exit(BLOCKED)


@command.command("catch-up", help="Digest what is new since last time.")
@click.pass_context
def _catch_up(ctx: click.Context) -> None:
    ctx.invoke(_digest, mode="catch-up")


@command.command("locate", help="Show which session would be read.")
@click.pass_obj
def _locate(request: DigestRequest) -> None:
    (winner, *fallbacks), reply = locate(request)
    found = winner.identity()
    lines = f"Winner: {pin_of(found)}", f"Tier: {winner.tier}", f"Transcript: {found['transcriptPath']}"
    _answer(request, reply, *lines, f"Fallbacks: {len(fallbacks)}")


@command.command("whoami", help="Show which session is asking.")
@click.pass_obj
def _whoami(request: DigestRequest) -> None:
    session, source = whoami(request)
    me = session.identity()
    reply = {"runtime": me["runtime"], "session": me["sessionId"], "transcript": me["transcriptPath"], "source": source}
    _answer(request, reply, pin_of(me), me["transcriptPath"], f"source: {source}")


@command.command("watch", help="Print what comes next.")
@click.pass_obj
def _watch(request: DigestRequest, show_backlog: bool = False) -> None:
    from seance.observer.watching import watch  # inotify would add a sixth to every catch-up.

    watch(request, _write, show_backlog)


@command.command("catch-up-then-watch", help="Print what is new, then what comes next.")
@click.pass_context
def _catch_up_then_watch(ctx: click.Context) -> None:
    ctx.invoke(_watch, show_backlog=True)


@command.command("watch-ctl", short_help="Control a watch: status, pause, resume, flush, stop.")
@click.argument("operation", type=click.Choice(["status", *control.DIRECTIVES]))
@click.pass_obj
def _watch_ctl(request: DigestRequest, operation: str) -> None:
    """Control a running watch. --pid, --runtime, --session or --cwd chooses among several."""
    if operation == "status":
        watchers = control.watchers()
        _answer(
            request, control.status(watchers), *(map(_watcher_line, watchers) if watchers else [control.NO_WATCHER])
        )
    else:
        _answer(request, *control.direct(operation, request))


def _watcher_line(watcher: WatcherStatus) -> str:
    health = ", ".join(watcher["healthReasons"]) or "healthy"
    sessions = ", ".join(map(pin_of, watcher["targets"])) or "no session yet"
    return f"Watcher {watcher['pid']} in {watcher['cwd']}: {sessions} ({'paused, ' * watcher['paused']}{health})"


_state = click.Group("state", short_help="Manage read positions: get, reset, clear.", no_args_is_help=False)
command.add_command(_state)


@_state.command("get", help="Show this reader's positions.")
@click.pass_obj
def _state_get(request: DigestRequest) -> None:
    rows = ReadPositions(request.reader).rows()
    lines = [
        f"{pin}  offset={row['lastRecordIndex']}/{row['lastTotalRecords']}  lastReadAt={row.get('lastReadAt')}"
        for pin, row in rows.items()
    ]
    _answer(request, {"schemaVersion": 1, "sessions": rows}, *(lines or ["No session has been read."]))


@_state.command("reset", help="Go back to the start of a --session, or of all those of a --runtime.")
@click.pass_obj
def _state_reset(request: DigestRequest) -> None:
    positions = ReadPositions(request.reader)
    if request.session:
        runtime, session_id = split_pin(request.session)
        positions.reset(positions.full_pin(request.session))
        _answer(request, {"reset": True, "runtime": runtime, "sessionId": session_id}, f"Reset {request.session}.")
    elif request.runtime != "auto":
        pins = [pin for pin in positions.pins() if pin.startswith(f"{request.runtime}:")]
        for pin in pins:
            positions.reset(pin)
        reply = {"reset": True, "runtime": request.runtime, "count": len(pins), "recovery": None}
        _answer(request, reply, f"Reset {len(pins)} session(s).")
    else:
        raise UserError("state reset needs --session or --runtime.")


@_state.command("clear", help="Forget all of this reader's positions.")
@click.pass_obj
def _state_clear(request: DigestRequest) -> None:
    positions = ReadPositions(request.reader)
    for pin in positions.pins():
        positions.reset(pin, forget=True)
    clear_counts()
    _answer(request, {"cleared": True}, "Cleared every position.")
