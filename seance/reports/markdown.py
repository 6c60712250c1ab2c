"""Markdown reports. Whatever a log said stays text: it cannot open a tag, a link or a heading."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from seance.alerts import Alert, SessionSummary
from seance.paths import abbreviate
from seance.text import clean, count

Facts = Sequence[tuple[str, str]]  # a turn's receipt as labelled lines
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#!@$]|:(?=//)|(?<=www)\.")


class _Entry(NamedTuple):
    """All that a report keeps of an alert, since it may list a great many."""

    line: str
    interrupts: bool
    is_for_review: bool
    is_quiet: bool
    is_critical: bool


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall(r"`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"


def _sentence(detail: str) -> str:
    """Evidence stands between backticks. Whatever the pairing, each part is either escaped or fenced."""
    parts = detail.split("`")
    if len(parts) % 2 == 0 or "" in parts[1:-1]:
        return escape(detail)
    return "".join(code(part) if index % 2 else escape(part) for index, part in enumerate(parts))


def _receipt_section(number: int, facts: Facts) -> Iterator[str]:
    yield f"\n### Turn {number}\n"
    yield from (f"- {label}: {escape(text)}" if label else f"  - {code(text)}" for label, text in facts)


def alert_report(
    sessions: Iterable[SessionSummary],
    alerts: Iterable[Alert],
    receipts: Mapping[tuple[str, str], Sequence[Facts]] = {},
    is_filtered: bool = False,
) -> Iterator[str]:
    """Lines. The most attention comes first, then what is critical. `receipts` go by agent and session."""
    summaries = {(session.agent, session.session_id): session for session in sessions}
    entries: dict[tuple[str, str], list[_Entry]] = {key: [] for key in summaries}
    for alert in alerts:
        key = (alert.agent, alert.session_id)
        summaries.setdefault(key, SessionSummary(*key, alert.cwd))
        entries.setdefault(key, []).append(_entry_for(alert))
    if is_filtered:
        entries = {key: found for key, found in entries.items() if found or key in receipts}
    total = sum(map(len, entries.values()))
    critical = sum(entry.is_critical for found in entries.values() for entry in found)
    yield "# seance-monitor report\n"
    yield f"{count(len(entries), 'session')}, {critical} critical, {count(total - critical, 'warning')}."
    if is_filtered:
        yield "A filter was given, so there may be other sessions and alerts."
    for key in sorted(entries, key=lambda key: (_rank_of_session(entries[key]), key)):
        session = summaries[key]
        yield f"\n## {session.agent} session {code(session.session_id)}\n"
        yield f"- Project: {code(abbreviate(session.cwd)) if session.cwd else 'not recorded'}"
        yield f"- Model: {code(session.model) if session.model else 'not recorded'}"
        yield f"- Steps: {session.steps}\n"
        ranked = sorted(
            entries[key],
            key=lambda entry: (not entry.interrupts, not entry.is_for_review, entry.is_quiet, not entry.is_critical),
        )
        yield from [entry.line for entry in ranked] or ["No alert matches the filter." if is_filtered else "No alerts."]
        for number, facts in enumerate(receipts.get(key, ()), 1):
            yield from _receipt_section(number, facts)


def _entry_for(alert: Alert) -> _Entry:
    when = f" ({escape(alert.timestamp)})" if alert.timestamp else ""
    line = f"- **{alert.severity}: {alert.title}**{when}, `{alert.rule}`. {_sentence(alert.detail)}"
    line += f" *{alert.attention.capitalize()}:* {_sentence(alert.because)}"
    return _Entry(line, alert.interrupts, alert.is_for_review, alert.is_quiet, alert.critical)


def _rank_of_session(entries: list[_Entry]) -> tuple[int, int, int]:
    return -sum(entry.interrupts for entry in entries), -sum(entry.is_critical for entry in entries), -len(entries)


def comparison_report(comparison: Mapping[str, Any]) -> Iterator[str]:
    yield "# Trajectory comparison\n"
    yield f"- Baseline: {code(comparison['baseline_path'])}"
    yield f"- Candidate: {code(comparison['candidate_path'])}"
    yield f"- Changed: {'yes' if comparison['changed'] else 'no'}"
    yield f"- Steps: {comparison['baseline_steps']} -> {comparison['candidate_steps']} ({comparison['step_delta']:+d})"
    yield "\n## Tool use\n\n| Tool | Baseline | Candidate |\n|---|---:|---:|"
    for tool, uses in comparison["tools"].items():
        yield f"| {escape(tool)} | {uses['baseline']} | {uses['candidate']} |"
    for key in ("files_newly_touched", "files_no_longer_touched", "commands_added", "commands_removed"):
        yield f"\n## {key.replace('_', ' ').capitalize()}\n"
        yield from [f"- {code(clean(item, 300))}" for item in comparison[key]] or ["None."]
    yield "\n## Steps that differ\n"
    yield from list(map(_step_difference, comparison["changed_steps"])) or ["None."]


def _step_difference(step: Mapping[str, Any]) -> str:
    where = ", ".join(f"{side} step {step[side]}" for side in ("baseline", "candidate") if step[side])
    subject = f" {code(clean(step['subject'], 300))}" if step["subject"] else ""
    arguments = f", in {', '.join(map(code, step['arguments']))}" if step["arguments"] else ""
    return f"- {step['change'].capitalize()} ({where}): {escape(step['tool'])}{subject}{arguments}"
