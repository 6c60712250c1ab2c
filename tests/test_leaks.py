"""One session full of weak passwords, which only their places give away, and every output that could show them."""

import re

from tests.support.records import Claude, secret
from tests.support.sandbox import append
from tests.support.secret_places import PLACES, QUOTED_PLACES
from tests.web.serving import Server


def test_no_output_and_no_stored_file_holds_a_secret(box):
    log, env = Claude(box.home, cwd=box.project), str(box.project / ".env")
    places = (place for place in PLACES + QUOTED_PLACES if place[0].isalpha())
    commands = [f"sudo {place}".replace("§", f"hunter{n}x") for n, place in enumerate(places)]
    append(
        log.path,
        log.user("Set up mail. The password is hunter2prompt"),
        log.call("Write", file_path=env, content=f"MAIL=hunterwrite API_TOKEN={secret()}\nhunterline\n"),
        log.result(),
        log.call("MultiEdit", file_path=env, edits=[{"old_string": "hunterold", "new_string": "hunternew"}]),
        log.result("1\thunterechoed"),
        log.call("mcp__db__connect", options={"password": "two hunterwords"}),
        log.result(),
        *(record for _ in range(14) for record in (log.bash("head .env"), log.result("MAIL=hunterloop"))),
        *(record for command in commands for record in log.ran(command)),
        log.says("Done, with DB_PASSWORD=huntersaid."),
        log.call("Read", file_path=env),
    )
    pin = f"claude-code:{log.session}"
    shown = {"first digest": box.run("observe", "catch-up", "--session", pin, "--debug", "--max-turns", "999").stdout}
    append(log.path, log.result("1\tMAIL=hunterlate"))
    (box.project / "none.json").write_text('{"steps": []}')
    alerts = box.scan()
    assert {"stuck_in_loop", "secret_file_write", "potential_secret_exposure"} <= {alert["rule"] for alert in alerts}
    for line in [
        f"observe catch-up --session {pin} --debug",
        f"export {pin}",
        f"diff --baseline none.json --candidate {pin}",
        "recap --json --since 3650d",
        "search masked --json",
        "alerts report report.md",
        f"alerts show {alerts[0]['id']}",
    ]:
        shown[line] = box.run(*line.split()).stdout
    server = Server(box)
    pages = [server.get("conversation", pin=pin, turn=1, offset=offset, limit=100) for offset in range(0, 500, 100)]
    assert sum(len(page["items"]) for page in pages) == pages[0]["total"] > len(commands)
    shown |= {"conversation": str(pages), "turns": str(server.get("turns", pin=pin))}
    files = [box.project / "report.md", *(path for path in box.state.rglob("*") if path.is_file())]
    shown |= {"alerts": str(alerts)} | {path.name: path.read_text("latin-1") for path in files}
    assert {name: found for name, text in shown.items() if (found := re.findall(".{0,50}hunter.{0,9}", text))} == {}
    assert "MAIL=[masked]" in shown[f"export {pin}"]
    assert "[masked]" in shown[f"observe catch-up --session {pin} --debug"]
