"""Alerts for a person at a terminal."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TextIO

from seance.alerts import Alert, Attention
from seance.paths import abbreviate
from seance.text import clean_name, count

RED, YELLOW, GREEN, DIM = "1;31", "33", "32", "2"
_LONG_HISTORY, _SHORT_LIST = 30, 10
_NOT_SHOWN = {
    Attention.INTERRUPT: "older that interrupt",
    Attention.REVIEW: "for review",
    Attention.SUMMARY: "that can wait",
    Attention.QUIET: "quiet",
}


class Paint:
    def __init__(self, stream: TextIO) -> None:
        self.is_for_a_person = stream.isatty()
        self._on = self.is_for_a_person and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def __call__(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._on and style else text


def short_id(session_id: str) -> str:
    """A time-ordered UUID starts the same as every other made that minute, so it goes by its end."""
    if len(session_id) != 36:
        return session_id
    return session_id[-8:] if session_id[14] == "7" else session_id[:8]


def describe_alert(alert: Alert, paint: Paint, times: int = 1, with_id: bool = False) -> str:
    heading = paint(f"[!] {alert.title}", RED) if alert.critical else paint(f"[-] {alert.title}", YELLOW)
    where = f"{alert.agent} session {short_id(alert.session_id)}" + (
        f" in {abbreviate(alert.cwd)}" if alert.cwd else ""
    )
    repeats = f" ({times} times; the latest is shown)" if times > 1 else ""
    because = f"\n    {paint(alert.because, DIM)}" if alert.interrupts != alert.critical or alert.is_for_review else ""
    return (
        f"{heading} - {where}{repeats}{paint(f'  [{alert.id}]', DIM) if with_id else ''}\n    {alert.detail}{because}"
    )


def alert_facts(alert: Alert) -> dict[str, str]:
    facts = {
        "Rule": f"{alert.rule} ({alert.severity})",
        "Attention": f"{alert.attention}. {alert.because}",
        "Outcome": alert.outcome,
        "Time": alert.timestamp,
        "Session": f"{alert.agent}:{alert.session_id}",
        "Log": f"{clean_name(alert.log)}:{alert.line}",
        "File": alert.path,
        "Command": alert.command,
        "Evidence": alert.evidence,
    }
    return {name: value for name, value in facts.items() if value}


def fold(alerts: Iterable[Alert]) -> Iterator[tuple[Alert, int]]:
    """Repeats of one rule on one file or command as one, with a count. Interruptions come last, by the prompt."""
    groups: dict[tuple[object, ...], tuple[Alert, int]] = {}
    for alert in alerts:
        # Requests differ in every URL, so a project's count as one.
        subject = alert.path or (alert.evidence if any(alert.urgency) or not alert.ran else "")
        key = (alert.rule, alert.severity, alert.attention, alert.ran, alert.cwd, subject)
        groups[key] = (alert._replace(command=None, evidence=""), groups.pop(key, (alert, 0))[1] + 1)
    yield from sorted(groups.values(), key=lambda group: group[0].urgency)


def print_list(alerts: Iterable[Alert], paint: Paint, with_quiet: bool) -> bool:
    """Interruptions come first. Returns whether there was any alert, shown or not."""
    ranked = sorted(alerts, key=lambda alert: -Attention(alert.attention).rank)
    shown = [alert for alert in ranked if with_quiet or not alert.is_quiet]
    for alert in shown:
        print(describe_alert(alert, paint, with_id=True))
    if hidden := len(ranked) - len(shown):
        print(f"Not shown: {count(hidden, 'quiet alert')}. --all shows every alert.")
    return bool(ranked)


def print_history(alerts: Iterable[Alert], paint: Paint, with_quiet: bool, in_full: bool) -> None:
    """Unless it is wanted in full, a long history is cut to its latest interruptions."""
    groups = list(fold(alerts))
    shown = [(alert, times) for alert, times in groups if with_quiet or not alert.is_quiet]
    if len(shown) > _LONG_HISTORY and not in_full:
        interruptions = [(alert, times) for alert, times in shown if alert.interrupts]
        shown = sorted(interruptions, key=lambda group: group[0].time)[-_SHORT_LIST:]
    for alert, times in shown:
        print(describe_alert(alert, paint, times))
    hidden = Counter[str]()
    for alert, times in groups:
        hidden[alert.attention] += times
    total, critical = hidden.total(), sum(times for alert, times in groups if alert.critical)
    for alert, times in shown:
        hidden[alert.attention] -= times
    if hidden.total():
        rest = ", ".join(f"{hidden[level]} {words}" for level, words in _NOT_SHOWN.items() if hidden[level])
        print(f"Not shown: {rest}. --all shows every alert.")
    print(f"{critical} critical, {count(total - critical, 'warning')}." if total else "No alerts.")
    if shown and paint.is_for_a_person:
        print(paint("`seance-monitor alerts` gives their ids, with which you can show, acknowledge or mute one.", DIM))


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
