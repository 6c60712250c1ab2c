"""Options and helpers that several commands share."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import click

from seance.alerts import AlertFilter, Attention, Severity
from seance.paths import Home
from seance.sessions.discovery import Discovery, Warn
from seance.settings import Settings
from seance.text import clean
from seance.text.times import parse_time
from seance.worktrees import Project

_Function = TypeVar("_Function", bound=Callable[..., Any])
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}

home_option = click.option(
    "--home",
    type=click.Path(exists=True, file_okay=False),
    help="Look for logs under this folder instead of the home folder.",
)
project_option = click.option(
    "--project", type=click.Path(), help="Show only sessions under this folder, in any worktree of its repository."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Seconds(click.FloatRange):
    name = "seconds"

    def __init__(self) -> None:
        super().__init__(0, 86400, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds = float(super().convert(value, param, ctx))
        return seconds if seconds > 0 else self.fail(f"{value} is not a number of seconds.", param, ctx)  # such as nan


interval_option = click.option(
    "--interval", type=Seconds(), default=2.0, help="The period where polling is needed (default 2)."
)


def parse_since(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    if span := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhdw])", value.strip().lower()):
        return time.time() - float(span[1]) * _UNITS[span[2]]
    if (moment := parse_time(value.strip())) is None:
        raise click.BadParameter(
            f"{value!r} is neither a span, such as 30m, 24h or 7d, nor a date, such as 2026-12-01."
        )
    return moment


def filter_options(function: _Function) -> _Function:
    severities = click.Choice([severity.value for severity in Severity])
    for option in (
        click.option("--severity", type=severities, help="Show only alerts at least this severe."),
        click.option(
            "--since", callback=parse_since, metavar="AGE", help="Show only alerts newer than, say, 24h or 2026-12-01."
        ),
        project_option,
    ):
        function = option(function)
    return function


def narrowing_options(function: _Function) -> _Function:
    """The options that `narrowed` takes."""
    levels = click.Choice([attention.value for attention in Attention])
    for option in (
        click.option("--attention", type=levels, multiple=True, help="Show only alerts with this attention."),
        click.option(
            "--session", metavar="ID", default="", help="Show only this session. Either end of its id will do."
        ),
        click.option(
            "--rule", metavar="RULE", multiple=True, callback=_check_rules, help="Show only this rule's alerts."
        ),
    ):
        function = option(function)
    return function


def _check_rules(ctx: click.Context, param: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        from seance.rules import RULES  # The rules are slow to load.

        if name not in RULES:
            raise click.BadParameter(f"{name!r} is not a rule. `seance-monitor rules` lists them.")
    return names


def narrowed(wanted: AlertFilter, rule: tuple[str, ...], session: str, attention: tuple[str, ...]) -> AlertFilter:
    """A session may also be given as a pin, `<client>:<session id>`."""
    return wanted._replace(rules=rule, session=session.rpartition(":")[2], attentions=attention)


def alert_filter(project: str | None, since: float | None, severity: str | None) -> AlertFilter:
    wanted = AlertFilter(since=since, critical_only=severity == Severity.CRITICAL)
    if not project:
        return wanted
    from seance.store.sessions import remembered_checkouts  # Most commands have no use for the store.

    folder = os.path.abspath(os.path.expanduser(project))
    return wanted._replace(project=folder, worktrees=Project.at(folder, remembered_checkouts()))


def warn(message: str) -> None:
    print(clean(message), file=sys.stderr, flush=True)


def discover(settings: Settings, home: str | None = None, warn: Warn = warn) -> Discovery:
    """Another home is looked at on its own, without our variables or extra roots."""
    if home:
        return Discovery(Home(os.path.abspath(home), {}), {}, warn)
    return Discovery(Home.current(), settings.roots, warn)


def print_lines(lines: Iterable[str], flush: bool = False) -> None:
    """If the reader goes away, the command carries on, so that its exit code is still true."""
    with suppress(BrokenPipeError):
        sys.stdout.writelines(f"{line}\n" for line in lines)
        if flush:
            sys.stdout.flush()
