import os
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import click

from seance.agents import CLIENT_IDS
from seance.cli import observe_verbs
from seance.cli.common import discover, json_option
from seance.errors import UserError, reason
from seance.observer.request import CONFIRMED_COMPLETION, OBSERVATION, DeclinedError, Request
from seance.settings import load_settings
from seance.text import clean


def _fail(message: str) -> NoReturn:
    print(f"[session-observer] {clean(message)}", file=sys.stderr)
    sys.exit(1)


class _ObserveCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:  # click would exit 2, which here means "no session matches"
            _fail(error.format_message())


def _number(default: float, zero: float | None) -> Callable[[click.Context, click.Parameter, str | None], float | None]:
    """As in the original, junk means the default."""

    def convert(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
        is_number = value is not None and re.fullmatch(r"[0-9]{1,9}\.?[0-9]*|\.[0-9]+", value)
        return (float(value or 0) or zero) if is_number else default or None

    return convert


def _reader_name(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"\w[\w.:@-]{0,79}", value):
        raise click.BadParameter("use up to 80 letters, digits and . _ : @ -, starting with a letter or digit.")
    return value


@click.command(cls=_ObserveCommand, epilog="Example: seance-monitor observe catch-up --runtime codex --include-alerts")
@click.argument("words", metavar="VERB", nargs=-1)
@click.option(
    "--runtime",
    type=click.Choice(["auto", "both", *CLIENT_IDS]),
    default="auto",
    metavar="CLIENT",
    help="A client, auto, or for a watch both (Claude Code and Codex).",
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
@click.option("--debug", is_flag=True, help="Add tool calls and results.")
@click.option("--max-turns", type=click.IntRange(0), metavar="N", help="Keep the last N groups of entries.")
@click.option("--max-bytes", type=click.IntRange(0), metavar="N", help="Print at most N bytes.")
@click.option("--mark-read", is_flag=True, help="With review, save the position too.")
@click.option(
    "--projection",
    type=click.Choice([OBSERVATION, CONFIRMED_COMPLETION]),
    default=OBSERVATION,
    help="For Cursor: also show open turns, or only closed ones.",
)
@click.option("--watch", is_flag=True, help="The same as the verb watch.")
@click.option("--poll-sec", callback=_number(2, 2), metavar="N", help="The fall-back period beside inotify (2).")
@click.option(
    "--debounce-sec",
    callback=_number(2, 0),
    metavar="N",
    help="The quiet before a delta, and Cursor's stability wait (2).",
)
@click.option("--max-pending-sec", callback=_number(30, 30), metavar="N", help="The longest that a delta waits (30).")
@click.option(
    "--max-runtime-min", callback=_number(0, None), metavar="N", help="Stop watching after this long (never)."
)
@click.option(
    "--heartbeat-sec", callback=_number(120, None), metavar="N", help="The time between heartbeats; 0 for none (120)."
)
@click.option("--until-stopped", "--interactive", "until_stopped", is_flag=True, help="Ignore --max-runtime-min.")
@click.option("--quiet-empty", is_flag=True, help="Hide deltas that hold no entries.")
@click.option("--strict-baseline", is_flag=True, help="Fail rather than skip unread records.")
@click.option("--event-log", metavar="NAME", help="Append events to this file in the observer's state folder.")
@click.option("--pid", type=click.IntRange(1), help="The watcher that watch-ctl speaks to.")
@click.pass_context
def command(ctx: click.Context, /, words: tuple[str, ...], **flags: Any) -> None:
    """Give one agent a digest of another's conversation.

    \b
    review               the whole conversation
    catch-up             what is new since last time
    locate, whoami       which session would be read; which one is asking
    state get|reset|clear
    watch                what comes next
    catch-up-then-watch  what is new, then what comes next
    watch-ctl status|pause|resume|flush|stop
    """
    if words == ("watch-ctl",):
        print(ctx.get_help())
        return
    try:
        settings = load_settings(CLIENT_IDS)
        request = _request(flags)._replace(rules=settings.rules)
        sys.exit(
            observe_verbs.run(
                words or ("watch",) * flags["watch"], request, flags, discover(settings, warn=lambda _: None)
            )
        )
    except DeclinedError as declined:
        observe_verbs.decline(declined, flags["as_json"])
        sys.exit(declined.exit_code)
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # it may be the thing that failed
        _fail(f"{error.filename or 'Cannot write the digest'}: {reason(error)}")


def _request(flags: dict[str, Any]) -> Request:
    return Request(
        cwd=os.path.abspath(os.path.expanduser(flags["cwd"] or ".")),
        runtime=flags["runtime"],
        session=flags["session"],
        snippet=flags["snippet"],
        reader=flags["reader"],
        as_json=flags["as_json"],
        include_tools=flags["include_tools"] or flags["debug"],
        include_tool_results=flags["include_tool_results"] or flags["debug"],
        include_command_messages=flags["include_command_messages"],
        include_alerts=flags["include_alerts"],
        max_turns=flags["max_turns"] or None,
        max_bytes=flags["max_bytes"] or None,
        projection=flags["projection"],
        debounce=flags["debounce_sec"],
    )
