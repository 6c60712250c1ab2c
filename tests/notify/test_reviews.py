"""An alert for review is told once, when its turn ends, however that comes about."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.records import Codex
from tests.support.sandbox import append, eventually
from tests.support.scene import Scene

SKIP_HOOKS = "git commit --no-verify -m wip"


def dated(records, minutes_ago=0):
    moment = (datetime.now(UTC) - timedelta(minutes=minutes_ago)).isoformat()
    return [record | {"timestamp": moment} for record in records]


def skip_hooks(scene):
    scene.write(*dated(scene.log.ran(SKIP_HOOKS)))
    scene.service.wait_for("hook_bypass")


def interrupt(scene):
    scene.write(scene.log.event("turn_aborted", reason="interrupted"))


@pytest.mark.parametrize(
    ("settings", "end", "kind"),
    [
        ("", Scene.finish, "finished"),
        ("finished = false", Scene.finish, "review"),
        ("", Scene.kill, "died"),
        ("", interrupt, "review"),
    ],
)
def test_it_waits_across_a_restart_for_the_end_of_even_a_short_turn(box, settings, end, kind):
    scene = Scene(box, settings)
    skip_hooks(scene)
    scene.service.stop()
    service = box.serve()
    eventually(lambda: box.run("status", "--short").stdout == "1 running\n")
    assert scene.told() == []
    end(scene)
    eventually(scene.told)
    service.stop()
    box.serve().stop()
    assert [(told, SKIP_HOOKS in body) for told, body in scene.told()] == [(kind, True)]


def test_a_call_that_comes_with_the_turns_end_is_in_its_notice(box):
    scene = Scene(box)
    scene.write(*dated([*scene.log.ran(SKIP_HOOKS), scene.log.event("task_complete", last_agent_message="Done.")]))
    eventually(scene.told)
    scene.service.stop()
    ((kind, body),) = scene.told()
    assert (kind, body.startswith("Review: "), body.endswith("Done.")) == ("finished", True, True)


def test_a_turn_that_died_while_the_service_was_down_has_ended(box):
    scene = Scene(box)
    skip_hooks(scene)
    scene.service.stop()
    scene.kill()
    box.serve()
    assert [kind for kind, _ in eventually(scene.told)] == ["review"]


def test_a_long_turn_does_not_keep_it_past_a_quarter_of_an_hour(box):
    scene = Scene(box)
    scene.write(*dated(scene.log.ran(SKIP_HOOKS), minutes_ago=15 - 1 / 60))
    eventually(scene.told)
    scene.finish()
    eventually(lambda: scene.told()[1:])
    assert [(kind, SKIP_HOOKS in body) for kind, body in scene.told()] == [("review", True), ("finished", False)]


def test_a_session_with_no_known_agent_is_told_by_its_log_but_history_is_not(box):
    told = box.root / "told"
    told.touch()
    box.configure(f'[notifications]\ncommand = ["{box.script("tell", f"cat >>{told}")}"]')
    log = Codex(box.home, cwd=box.project)

    def turn(command):
        return dated([log.event("task_started"), *log.ran(command), log.event("task_complete")])

    append(log.path, log.meta(), *turn("git commit -n -m old"))
    service = box.serve()
    append(log.path, *turn(SKIP_HOOKS))
    eventually(told.read_text)
    service.stop()
    (notice,) = map(json.loads, told.read_text().splitlines())
    assert (notice["kind"], SKIP_HOOKS in notice["body"], "old" in notice["body"]) == ("review", True, False)
