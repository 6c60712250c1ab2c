"""A completed turn gets one notice, from its monitor or from the service, however slow the service is."""

import signal
from datetime import UTC, datetime, timedelta

from seance.live.ask_service import ask_service
from tests.support.records import Codebuff
from tests.support.repository import Repository
from tests.support.sandbox import eventually
from tests.support.sidebar import notifications, wait_for_pill
from tests.support.stored import column

PILL = "freebuff-7"
SKIP_HOOKS = [("run_terminal_command", {"command": "git commit -n"})]


def openings(seance):
    return [body.partition(":")[0] for _, body in notifications(seance)]


def say_bye(agent, log, seance):
    """Notices keep their order, so none for an earlier turn can come after this one."""
    agent.log(log.path, log.prompt(), log.step_end("Bye."), log.finished())
    eventually(lambda: "Bye." in notifications(seance)[-1][1])


def test_a_monitor_learns_from_the_service_what_the_log_does_not_show(box, seance):
    repository = Repository(box.project, {"calc.py": "x = 1\n"})
    box.configure("[snapshots]\nmin_free_mb = 1")
    box.serve_patiently()
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    agent.log(log.path, log.prompt())
    eventually(lambda: column("SELECT id FROM snapshots"))
    repository.write({"generated.py": "a\nb\n"})
    generate = [("run_terminal_command", {"command": "make generate"})]
    agent.log(log.path, log.step_end(calls=generate), log.step_end("Done."), log.finished())
    assert eventually(lambda: notifications(seance))[0][1] == "unchecked, 1 file, not committed. Done."


def test_a_turn_with_an_alert_for_review_has_one_notice_though_the_service_is_late(box, seance):
    service, agent, log = box.serve(), box.launch("freebuff"), Codebuff(box.home)
    agent.log(log.path, log.prompt(), log.step_end(calls=SKIP_HOOKS))
    service.wait_for("hook_bypass")
    eventually(lambda: ask_service("short") == "1 running")
    service.process.send_signal(signal.SIGSTOP)
    agent.log(log.path, log.step_end("Committed."), log.finished())
    assert ask_service("ping", timeout=0.4) is None
    service.process.send_signal(signal.SIGCONT)
    eventually(lambda: notifications(seance))
    say_bye(agent, log, seance)
    assert openings(seance) == ["Review", "Bye."]


def test_a_review_that_was_announced_during_the_turn_does_not_cost_it_its_notice(box, seance):
    box.serve().stop()
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    long_ago = {"timestamp": (datetime.now(UTC) - timedelta(minutes=16)).isoformat()}
    agent.log(log.path, log.prompt() | long_ago, log.step_end(calls=SKIP_HOOKS) | long_ago)
    wait_for_pill(seance, PILL, "Running")
    box.serve()
    eventually(lambda: notifications(seance))
    agent.log(log.path, log.step_end("Committed."), log.finished())
    eventually(lambda: notifications(seance)[-1][1].endswith("Committed."))
    assert len(notifications(seance)) == 2


def test_a_service_that_hangs_holds_up_no_pill_and_loses_no_notice(box, seance):
    service, agent, log = box.serve(), box.launch("freebuff"), Codebuff(box.home)
    service.process.send_signal(signal.SIGSTOP)
    agent.log(log.path, log.prompt())
    wait_for_pill(seance, PILL, "Running")
    agent.log(log.path, log.step_end("Done."), log.finished())
    wait_for_pill(seance, PILL, "Idle")
    agent.log(log.path, log.prompt())
    wait_for_pill(seance, PILL, "Running")
    assert notifications(seance) == []
    eventually(lambda: openings(seance) == ["Done."])


def test_turns_that_are_read_at_once_keep_their_order_and_their_review(box, seance):
    service, agent, log = box.serve(), box.launch("freebuff"), Codebuff(box.home)
    agent.log(log.path, log.prompt())
    eventually(lambda: ask_service("short") == "1 running")
    monitor = box.monitor_of(agent)
    for process in (service.process, monitor):
        process.send_signal(signal.SIGSTOP)
    first = [log.step_end(calls=SKIP_HOOKS), log.step_end("Committed."), log.finished()]
    agent.log(log.path, *first, log.prompt(), log.failed(message="Overloaded"), log.finished("error"))
    monitor.send_signal(signal.SIGCONT)
    eventually(lambda: openings(seance) == ["Committed.", "Overloaded"])
    service.process.send_signal(signal.SIGCONT)
    eventually(lambda: openings(seance) == ["Committed.", "Overloaded", "Review"])
