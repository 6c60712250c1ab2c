"""One log, put through every command, gives the same turns and alerts."""

from tests.support.records import Claude
from tests.support.sandbox import append
from tests.support.turns import FAILED, edited, ends, ran
from tests.web.serving import Server


def test_every_command_finds_the_same_turns_and_alerts(box):
    log = Claude(box.home)
    append(log.path, log.user("Fix the rounding"), *edited(log), *ran(log, "pytest", FAILED, 1))
    append(log.path, *ends(log, "All tests pass."), log.user("Tidy up"), *ran(log, "git reset --hard"))
    append(log.path, *(record for _ in range(8) for record in ran(log, "make", "no rule", 2)))
    append(log.path, *ends(log, "Which target is it?"))
    pin = f"claude-code:{log.session}"
    box.launch_claude(log)

    digest = box.json("observe", "review", "--session", pin, "--include-alerts", "--include-receipts")
    alerts, turns = digest["alerts"], digest["receipts"]
    assert [alert["rule"] for alert in alerts] == ["unsupported_claim", "destructive_command", "stuck_in_loop"]
    ids = [alert["id"] for alert in alerts]
    told = [("Fix the rounding", "completed", 1, ids[:1]), ("Tidy up", "asked", 9, ids[1:])]
    assert [(turn["prompt"], turn["ending"], turn["commands"], turn["alerts"]) for turn in turns] == told

    for listed in (box.scan("--digest", "report.md"), box.lines("alerts", "--all")):
        assert {alert["id"]: alert for alert in listed} == dict(zip(ids, alerts, strict=True))
    report = (box.project / "report.md").read_text()
    assert [line[10:] for line in report.splitlines() if line.startswith("- Alerts: ")] == [ids[0], " ".join(ids[1:])]
    assert box.json("recap")["turns"] == box.json("recap", pin)["turns"] == turns
    (row,) = box.json("status")
    assert (row["ending"], row["message"]) == (turns[-1]["ending"], turns[-1]["message"])
    assert row["critical"] + row["warnings"] == len(alerts)
    steps = box.run("export", pin).stdout
    assert steps.count('"run_command"') == sum(turn["commands"] for turn in turns)
    assert box.json("search", "tidy")["session_id"] == log.session

    server = Server(box)
    server.state()
    assert {alert["id"] for alert in server.get("alerts", show="all")["items"]} == set(ids)
    shown = server.get("turns", pin=pin)["items"][::-1]
    assert [(t["prompt"], t["ending"], t["commands"], [a["id"] for a in t["alerts"]]) for t in shown] == told
    for number, (prompt, _, commands, own) in enumerate(told, 1):
        remarks = server.get("conversation", pin=pin, turn=number)["items"]
        assert (remarks[0]["text"], sum(remark["tool"] == "Bash" for remark in remarks)) == (prompt, commands)
        for alert_id in own:
            assert server.get("story", id=alert_id)["prompt"] == prompt
            assert server.get("turns", pin=pin, alert=alert_id)["sought"] == number

    log.path.unlink()
    assert server.get("turns", pin=pin)["items"][::-1] == shown
    assert server.get("conversation", pin=pin, turn=2)["items"] == remarks
    assert box.json("recap", pin[:20])["turns"] == turns
