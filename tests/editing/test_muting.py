"""`alerts mute` and `alerts unmute`."""

import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from seance.alerts import Alert
from seance.editing import muting
from seance.editing.muting import Scope, mute_for
from seance.errors import UserError
from seance.store import Store
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append, eventually

ALERT = Alert("3f9a1c", "network_command", "", "", "", "", "", SHOP, None, "curl a", "done", None, "curl a", "", 1, 0)
TABLE = f'projects."{SHOP}".rules.network_command'


def mute(alert, scope=Scope.TARGET):
    with Store.in_memory() as store:
        muting.mute(alert, store, scope)


def unmute(alert_id):
    with Store.in_memory() as store:
        muting.unmute(alert_id, store)


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "seance-monitor").mkdir()
    return tmp_path / "seance-monitor/config.toml"


def test_a_mute_silences_only_its_own_act_and_can_be_undone(box):
    log, other = Claude(box.home), Claude(box.home, "other", "/home/dev/blog")
    append(log.path, log.user("go"), *log.ran("ls && rm -rf src/*"), *log.ran("rm -rf src/app"))
    append(log.path, log.call("Write", file_path="/srv/[id].md", content="x"), log.result())
    append(other.path, other.user("go"), *other.ran("rm -rf src/*"))
    before = {alert["id"]: alert for alert in box.scan()}
    muted = [key for key, alert in before.items() if alert["path"] or alert["command"].startswith("ls")]
    said = "".join(box.run("alerts", "mute", key[:6]).stdout for key in muted)
    assert f'[projects."{SHOP}".rules.destructive_command]\nignore_commands = ["rm -rf src/[*]"]' in said
    assert {alert["id"] for alert in box.scan()} == before.keys() - set(muted)
    for key in muted:
        box.run("alerts", "unmute", key[:6])
    assert {alert["id"] for alert in box.scan()} == before.keys()
    assert "No muted alert" in box.run("alerts", "unmute", muted[0], code=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "# mine\n[logs]\npoll = true  # NFS\n",
        f'[{TABLE}]  # mine\nignore_commands = [\n  "curl b",  # docs\n]\n',
        f"[{TABLE}]  # mine\n",
        '[projects."/a".ignore]\npaths = ["x"]\n\n# mine\n[logs]\npoll = true\n\n[projects."/b".ignore]\npaths = []\n',
        'projects = { "/a" = { ignore = { paths = ["x"] } } }  # mine\n',
        f'{TABLE}.severity = "warning"  # mine\n',
        f'[projects."{SHOP}"]\nrules.network_command.enabled = true\nrules.hook_bypass.enabled = false',
        f'[projects."{SHOP}"]\nrules.secret_read.enabled = false\nrules.hook_bypass.enabled = false\n',
        f'\ufeff[projects."{SHOP}".ignore]\r\npaths = ["x"]\r\n\r\n# about logs\r\n[logs]\r\npoll = true\r\n',
    ],
)
def test_the_users_settings_and_comments_are_kept(config, text):
    config.write_bytes(text.encode())
    mute(ALERT)
    edited = config.read_text("utf-8-sig")
    assert "curl a" in tomllib.loads(edited)["projects"][SHOP]["rules"][ALERT.rule]["ignore_commands"]
    assert ("# about logs\n[logs]" in edited) == ("# about logs" in text)
    with pytest.raises(UserError, match="already muted"):
        mute(ALERT)
    for scope in (Scope.PROJECT, Scope.EVERYWHERE):
        mute(ALERT, scope)
        assert muting.mute_for(ALERT, scope) in muting.mutes_in_force()
    unmute(ALERT.id)
    assert config.read_bytes().decode() == text


def test_one_unmute_undoes_the_mutes_of_every_part_of_a_command(box):
    log, config = Claude(box.home), box.configure("")
    append(log.path, *log.ran("rm -rf src && rm -rf docs"))
    for _ in range(2):
        (alert,) = box.scan()
        box.run("alerts", "mute", alert["id"])
    assert box.scan() == []
    assert box.run("alerts", "unmute", alert["id"]).stdout.count("rm -rf") == 2
    assert (config.read_text(), len(box.lines("alerts"))) == ("", 1)


def test_a_muted_alert_leaves_the_list_even_if_its_log_is_gone(box):
    log = Claude(box.home)
    append(log.path, *log.ran("rm -rf src"))
    (alert,) = box.scan()
    log.path.unlink()
    box.run("alerts", "mute", alert["id"])
    assert box.lines("alerts") == []
    box.run("alerts", "unmute", alert["id"])
    assert box.lines("alerts") == [alert]


def test_a_status_bar_that_stays_open_judges_by_the_rules_as_they_are_now(box):
    log = Claude(box.home)
    append(log.path, log.user("go"), *log.ran("rm -rf src"))
    box.launch_claude(log, status="idle")
    bar = box.start("status", "--short", "--follow")
    bar.wait_for("1 critical")
    box.configure("[rules.destructive_command]\nenabled = false")
    eventually(lambda: "critical" not in bar.out[-1])


def test_a_linked_config_stays_a_link_with_its_mode(config, tmp_path):
    (target := tmp_path / "dotfile").touch(0o640)
    config.symlink_to(target)
    mute(ALERT)
    assert (config.is_symlink(), target.stat().st_mode & 0o777, "curl a" in target.read_text()) == (True, 0o640, True)


def test_a_config_with_a_mistake_is_left_alone(config):
    config.write_text("projects = 3\n")
    with pytest.raises(UserError, match="must be a table"):
        mute(ALERT)
    assert config.read_text() == "projects = 3\n"


@pytest.mark.parametrize(
    "fields",
    [{"command": None}, {"evidence": "A=[masked]", "rule": "potential_secret_exposure"}, {"path": "$(mktemp -d)/.env"}],
)
def test_an_alert_that_no_exact_pattern_covers_is_refused(fields):
    with pytest.raises(UserError, match="cannot be muted alone"):
        mute_for(ALERT._replace(**fields), Scope.TARGET)


@pytest.mark.parametrize("joint", [" && ", "\n"])
def test_a_mute_holds_only_in_the_folder_that_the_command_entered(box, joint):
    log = Claude(box.home)
    append(log.path, log.user("go"), *log.ran(f"cd web{joint}rm -rf data"), *log.ran("rm -rf data"))
    box.run("alerts", "mute", next(alert["id"] for alert in box.scan() if "web" in alert["command"]))
    assert [alert["command"] for alert in box.scan()] == ["rm -rf data"]


def test_a_command_with_a_secret_is_muted_and_the_secret_is_not_written(box):
    log = Claude(box.home)
    append(log.path, *log.ran("sudo deploy --token huntertwo shop"), *log.ran("sudo deploy --token huntertwo blog"))
    box.run("alerts", "mute", next(alert["id"] for alert in box.scan() if "shop" in alert["command"]))
    assert [alert["command"] for alert in box.scan()] == ["sudo deploy --token [masked] blog"]
    assert not any(
        b"huntertwo" in path.read_bytes() for path in box.home.rglob("*") if path.is_file() and path != log.path
    )


def test_mutes_from_several_threads_are_all_kept(config):
    alerts = [ALERT._replace(id=f"id{n}", command=f"curl {n}", evidence="") for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(mute, alerts))
    assert config.read_text().count("curl") == 8


def test_mutes_from_several_processes_are_all_kept(box):
    log = Claude(box.home)
    append(log.path, *(record for n in range(4) for record in log.ran(f"rm -rf part{n}")))
    assert [process.wait() for process in [box.start("alerts", "mute", a["id"]) for a in box.scan()]] == [0] * 4
    assert box.scan() == []


def test_a_wider_mute_is_listed_with_what_it_hides_and_is_undone_by_its_own_id(box):
    log, other = Claude(box.home), Claude(box.home, "other", "/home/dev/blog")
    append(log.path, *log.ran("rm -rf a"), log.user("go"), *log.ran("rm -rf b"), *log.ran("curl example.org"))
    append(other.path, *other.ran("rm -rf c"))
    box.configure('[rules.network_command]\nignore_commands = ["curl *"]\n')
    before = {alert["command"]: alert for alert in box.scan()}
    box.run("alerts", "mute", before["rm -rf a"]["id"], "--scope", "project")
    append(log.path, log.user("go"), *log.ran("rm -rf d"))
    assert [alert["command"] for alert in box.scan()] == ["rm -rf c"]
    box.run("alerts", "mute", before["rm -rf c"]["id"], "--scope", "everywhere")
    box.run("watch", "--once", "--fail-on-alert")
    mutes = {mute["scope"]: mute for mute in box.lines("alerts", "mutes")}
    assert {scope: mute["hidden"] for scope, mute in mutes.items()} == {"target": 1, "project": 3, "everywhere": 4}
    assert "rm -rf d" in box.run("alerts", "mutes", mutes["project"]["id"][:6]).stdout
    assert len(box.lines("alerts", "--all")) == 5
    other.path.unlink()
    box.run("alerts", "unmute", mutes["everywhere"]["id"])
    assert [alert["command"] for alert in box.lines("alerts")] == ["rm -rf c"]
