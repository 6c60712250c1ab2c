"""A monitor's notice and the service's receipt tell of the same files."""

from seance.live import headlines
from seance.live.rows import survey_once
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from tests.support.records import Codebuff, Codex
from tests.support.repository import Repository
from tests.support.sandbox import eventually
from tests.support.sidebar import notifications
from tests.support.stored import column


def test_a_monitor_learns_from_the_service_what_the_log_does_not_show(box, monkeypatch):
    monkeypatch.setattr(headlines, "FACTS_AWAITED", 20)
    repository, log = Repository(box.project, {"calc.py": "x = 1\n"}), Codex(box.home, cwd=box.project)
    box.configure("[snapshots]\nmin_free_mb = 1")
    service, agent = box.serve(), box.launch("codex", wrapped=False, surface=None)

    def write(*records):
        agent.log(log.path, *(record | {"timestamp": "$now"} for record in records))

    write(log.meta(), log.event("task_started"))
    eventually(lambda: column("SELECT id FROM snapshots"))
    write(log.call("exec_command", cmd="make generate"))
    repository.write({"generated.py": "a\nb\n"})
    write(log.output(), log.event("task_complete", last_agent_message="Done."))
    (ours,) = survey_once(Discovery(Home.current(), {}), Settings())
    assert headlines.final_headline(ours, ours.session.receipt()) == ("unchecked, 1 file, not committed", False)
    service.stop()
    assert "file" not in headlines.final_headline(ours, ours.session.receipt()).text


def test_a_turn_with_an_alert_for_review_has_one_notice(box, seance):
    box.serve()
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    agent.log(log.path, log.prompt(), log.step_end(calls=[("run_terminal_command", {"command": "git commit -n"})]))
    eventually(lambda: box.lines("alerts"))
    agent.log(log.path, log.step_end("Committed."), log.finished())
    eventually(lambda: notifications(seance))
    agent.log(log.path, log.prompt(), log.step_end("Bye."), log.finished())
    eventually(lambda: "Bye." in notifications(seance)[-1][1])
    assert [body.partition(":")[0] for _, body in notifications(seance)] == ["Review", "Bye."]
