"""A change to the rules' settings gives what a new scan would, and reads as few logs as it can."""

import os
import random
from contextlib import suppress

import pytest

from seance.alerts import AlertFilter
from seance.editing.muting import Scope, mute_for
from seance.errors import UserError
from seance.indexer import workers
from seance.indexer.catch_up import catch_up
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import RuleSettings, Settings
from seance.store import Store
from tests.support.records import SHOP, Claude, secret
from tests.support.sandbox import append

SUDO = "privilege_escalation_command"
COMMANDS = [
    "sudo ls",
    "sudo 'ls'",
    "sudo ls /a && sudo ls",
    "sudo ls && sudo ls /a",
    "cd /srv && sudo ls",
    "d=/a; sudo ls $d",
    "sudo\x1b[0m ls /a",
    f"sudo ls; echo {'long ' * 500}",
    "sudo apt install a",
    "sudo apt install b",
    "curl example.org/a",
    "curl example.org/b",
    f"curl -H 'Authorization: Bearer {secret()}' example.org/a",
    "rm -rf src",
    "rm -rf src; git reset --hard",
    "echo a > /etc/a.conf",
    "echo b > ../other/b",
    "echo c > ../other/c",
]
BY_HAND = [
    RuleSettings(ignore_commands=("sudo ls /a",)),
    RuleSettings(ignore_commands=("* example.org/a",)),
    RuleSettings(ignore_commands=(f"*{secret()}*",)),
    RuleSettings(SHOP, SUDO, ignore_commands=("sudo l?",)),
    RuleSettings(ignore_paths=("*.conf",)),
    RuleSettings("/srv", ignore_commands=("*",)),
]


@pytest.fixture
def store():
    with Store.in_memory() as store:
        yield store


@pytest.fixture
def read(monkeypatch):
    """The sessions whose logs have been read."""
    sessions, scan_log = [], workers.scan_log
    monkeypatch.setattr(
        workers, "scan_log", lambda job, *rest: sessions.append(job.log.session_id) or scan_log(job, *rest)
    )
    return sessions


def alerts(store, *rules, with_muted=False):
    catch_up(store, Discovery(Home.current(), {}).logs(), Settings(rules=rules), pytest.fail)
    # An alert whose rival is muted later stays inexact, which only costs a reading.
    return [alert._replace(is_exact=False) for alert in store.alerts(AlertFilter(with_muted=with_muted))]


def afresh(*rules):
    with Store.in_memory() as store:
        return alerts(store, *rules, with_muted=True)


def session(box, name, *commands, cwd=SHOP):
    log = Claude(box.home, name, cwd)
    append(log.path, *(record for command in commands for record in log.ran(command)))
    return log


def muting(alert, scope=Scope.TARGET):
    return mute_for(alert, scope).as_setting()


@pytest.mark.parametrize("seed", range(5))
def test_new_ignores_give_what_a_new_scan_gives_however_the_logs_go_on(box, store, seed):
    chance, rules = random.Random(seed), []
    logs = [Claude(box.home, f"s{number}") for number in range(3)]
    for log in logs:
        append(log.path, log.bash("ls"))
    for _ in range(4):
        for log in logs:
            for command in chance.sample(COMMANDS, 2):  # Each log ends on a call that has no result yet.
                append(log.path, chance.choice([log.result, log.result, log.refusal])(), log.bash(command))
        found = alerts(store, *rules, with_muted=True)
        assert found == afresh(*rules)
        with suppress(UserError):
            rules.append(
                chance.choice(BY_HAND)
                if chance.random() < 0.3
                else muting(chance.choice(found), chance.choice([*Scope, *[Scope.TARGET] * 5]))
            )
        assert alerts(store, *rules, with_muted=True) == afresh(*rules)


def test_a_mute_reads_only_the_logs_whose_stored_text_cannot_tell(box, store, read):
    plain = session(box, "plain", "sudo ls", "sudo ls")
    append(plain.path, plain.user("Next"), *plain.ran("sudo id"))
    session(box, "chain", "sudo ls && sudo id")
    session(box, "other chain", "sudo ls /a && sudo id")
    muted = muting(next(alert for alert in alerts(store) if alert.command == "sudo ls"))
    read.clear()
    assert [alert.evidence for alert in alerts(store, muted)] == ["sudo id", "sudo ls /a", "sudo id"]
    assert read == ["chain"]


def test_the_next_alert_is_no_repeat_of_a_muted_one(box, store):
    log = session(box, "s", "sudo apt install a")
    muted = muting(alerts(store)[0])
    assert alerts(store, muted) == []
    append(log.path, *log.ran("sudo apt install b"))
    assert [alert.is_quiet for alert in alerts(store, muted)] == [False]


@pytest.mark.parametrize(
    ("before", "after"),
    [([RuleSettings(SHOP, SUDO, ignore_commands=("sudo ls",))], []), ([], [RuleSettings(SHOP, SUDO, enabled=False)])],
    ids=["unmuted", "turned off"],
)
def test_any_other_setting_of_a_project_reads_the_logs_that_worked_there(box, store, read, before, after):
    session(box, "here", "sudo ls")
    session(box, "elsewhere", "sudo ls", cwd="/srv/other")
    visitor = session(box, "visitor", "sudo ls", cwd="/srv/other")
    visitor.cwd = SHOP
    append(visitor.path, *visitor.ran("sudo ls"))
    alerts(store, *before)
    read.clear()
    found = alerts(store, *after)
    assert sorted(read) == ["here", "visitor"]
    assert found == afresh(*after)


def test_a_variables_secret_is_not_stored_with_the_expanded_command(box, store):
    session(box, "s", f"PASSWORD={secret()}; sudo tool $PASSWORD")
    found = alerts(store)
    assert secret() not in repr(found)
    assert [alert.expanded for alert in found if alert.rule == SUDO] == ["sudo tool …"]


def test_the_newest_log_is_read_first_and_the_order_does_not_decide_whose_a_forked_call_is(box, read):
    original, fork = session(box, "original", "sudo ls"), Claude(box.home, "fork")
    fork.path.write_text(original.path.read_text().replace('"original"', '"fork"'))
    found = []
    for newest, oldest in ((original, fork), (fork, original)):
        os.utime(newest.path, (2e9, 2e9))
        os.utime(oldest.path, (1e9, 1e9))
        found.append(afresh())
    assert read == ["original", "fork", "fork", "original"]
    assert found[0] == found[1]
    assert len(found[0]) == 1
