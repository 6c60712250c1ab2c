"""Usage limits: what is shown, and the one notice."""

import time

import pytest

from seance.agents import get_client
from seance.agents.base import Log
from seance.events import Limit
from seance.text.times import format_time
from tests.support.records import Codex
from tests.support.sandbox import eventually
from tests.support.scene import Scene

WEEK = 10080


def window(used, resets, minutes=300):
    return {"used_percent": used, "window_minutes": minutes, "resets_at": resets}


def counted(log, primary, secondary=None):
    return log.event("token_count", info=None, rate_limits={"primary": primary, "secondary": secondary})


@pytest.mark.parametrize(
    ("primary", "limits"),
    [
        (window(12.5, 5000), [Limit("codex", 18000, 12.5, 5000)]),
        ({"used_percent": 40, "resets_in_seconds": 60}, [Limit("codex", 0, 40, 160)]),
        (None, []),
        (window("most", 5000), []),
        (window(float("nan"), 5000), []),
        (window(50, 2**52), []),
    ],
)
def test_codex_reports_a_limit_in_either_form(primary, limits):
    record = {"timestamp": format_time(100), "payload": {"rate_limits": {"primary": primary}}}
    assert get_client("codex").parser(Log("codex", "", "")).limits_in(record) == limits


def test_an_account_gets_one_notice_for_a_window_and_shows_none_that_has_reset(box):
    scene, soon = Scene(box, "finished = false"), int(time.time()) + 3600
    other = Codex(box.home, cwd=box.project, thread="019f0000-0000-7000-8000-000000000002")
    second = box.launch("codex", wrapped=False, surface=None)

    def shown():
        return [[(limit["used_percent"], limit["window_minutes"]) for limit in a["limits"]] for a in box.json("status")]

    scene.write(counted(scene.log, window(89.0, soon), window(99.0, soon - 7200, WEEK)))
    second.log(other.path, other.meta(), other.event("task_started"), counted(other, window(91.0, soon + 4)))
    eventually(lambda: shown() == [[(91.0, 300)]] * 2)
    scene.write(counted(scene.log, window(93.0, soon)))
    eventually(scene.told)
    scene.service.stop()
    box.serve()
    scene.write(counted(scene.log, window(95.0, soon), window(90.0, soon + 86400, WEEK)))
    eventually(lambda: len(scene.told()) > 1)
    told = [(kind, body.partition(",")[0]) for kind, body in scene.told()]
    assert told == [("limit", "91% of the 5h limit"), ("limit", "90% of the 7d limit")]
