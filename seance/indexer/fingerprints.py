"""A log's fingerprint: all that decided its alerts. The log is read again if that changes, but for a new ignore.

Its lines are the versions and settings, the ignores, and then each project in which a call was judged.
"""

from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

from seance.agents import get_client
from seance.alerts import ANY_PROJECT
from seance.paths import is_under
from seance.settings import RuleSettings
from seance.store.jobs import RULES_VERSION


def fingerprint(rules: Sequence[RuleSettings], clients: Iterable[str], projects: Sequence[str]) -> str:
    versions = ".".join(str(get_client(client).analysis_version) for client in clients)
    rules = _in_force(rules, projects)
    others = [rule._replace(ignore_paths=(), ignore_commands=(), muted=False) for rule in rules]
    head = (
        f"{RULES_VERSION}:{versions}:{_checksum([one for one in others if one != RuleSettings(one.project, one.rule)])}"
    )
    return "\n".join([head, " ".join(sorted(set(map(_checksum, _each_ignore(rules))))), *projects])


def brought_up_to_date(stored: str, rules: Sequence[RuleSettings], client: str) -> tuple[str, list[RuleSettings]]:
    """The fingerprint that a log needs today. If new ignores are the only difference, they come with it."""
    head, ignores, *projects = stored.split("\n") if "\n" in stored else (stored, "")
    current = fingerprint(rules, [client], projects)
    current_head, current_ignores, *_ = current.split("\n")
    if head != current_head or not (applied := set(ignores.split())) <= set(current_ignores.split()):
        return current, []
    return current, [ignore for ignore in _each_ignore(_in_force(rules, projects)) if _checksum(ignore) not in applied]


def _in_force(rules: Sequence[RuleSettings], projects: Sequence[str]) -> list[RuleSettings]:
    return [
        rule
        for rule in rules
        if not rule.project or any(project == ANY_PROJECT or is_under(project, rule.project) for project in projects)
    ]


def _each_ignore(rules: Iterable[RuleSettings]) -> Iterator[RuleSettings]:
    for rule in rules:
        if rule.muted:
            yield RuleSettings(rule.project, rule.rule, muted=True)
        yield from (RuleSettings(rule.project, rule.rule, ignore_paths=(one,)) for one in rule.ignore_paths)
        yield from (RuleSettings(rule.project, rule.rule, ignore_commands=(one,)) for one in rule.ignore_commands)


def _checksum(value: object) -> str:
    return f"{crc32(ascii(value).encode()):08x}"
