"""`install --hooks`, `uninstall` and the launcher, on real files."""

import json
import os
import re
import shutil
import subprocess
import time
import tomllib

import pytest

from seance.agents import get_client
from seance.agents.hooks import OwnFile
from seance.errors import UserError
from seance.setup.hooks import placing
from seance.setup.hooks.launcher import launcher_path, write_launcher

CLAUDE, CODEX = ".claude/settings.json", ".codex/config.toml"


def install(box, **options):
    return box.run("install", "--no-service", "--hooks", **options)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def files(box):
    return {str(path.relative_to(box.home)): path.read_bytes() for path in box.home.rglob("*") if path.is_file()}


def test_a_fresh_home_gets_both_clients_and_uninstall_leaves_nothing(box):
    output = install(box).stdout
    assert f"Claude Code to ~/{CLAUDE}." in output
    assert re.search(f"Codex CLI to ~/{CODEX}.\n .*Hooks need review", output)
    command = f"{box.home}/.local/share/seance-monitor/guard/seance-monitor hook codex --timeout 30 2>/dev/null || true"
    groups = [{"hooks": [{"type": "command", "command": command, "timeout": 30}]}]
    # Any change to this entry costs every user Codex's trust.
    assert tomllib.loads((box.home / CODEX).read_text())["hooks"]["PreToolUse"] == groups
    installed = files(box)
    assert "are already in" in install(box).stdout
    assert files(box) == installed
    box.run("uninstall")
    assert files(box) == {}
    assert not (box.home / ".local/share/seance-monitor").exists()


def test_only_clients_that_are_present_get_hooks(box):
    box.script("codex", "")
    install(box)
    assert ((box.home / CODEX).exists(), (box.home / CLAUDE).exists()) == (True, False)


def test_plain_install_adds_no_hook_but_refreshes_the_launcher(box):
    box.run("install", "--no-service")
    assert not any(path.exists() for path in (launcher_path(), box.home / CLAUDE, box.home / CODEX))
    put(launcher_path(), b"older")
    box.run("install", "--no-service")
    assert "seance.guard.relay" in launcher_path().read_text()
    assert not (box.home / CLAUDE).exists()


@pytest.mark.parametrize("contents", [(b'\xef\xbb\xbf{\r\n\t"hooks": {}\r\n}', b"a = 1\r\n"), (b"", b"\n")])
def test_links_modes_and_bytes_are_kept(box, contents):
    for name, content in zip((CLAUDE, CODEX), contents, strict=True):
        put(box.home / "dotfiles" / name, content).chmod(0o640)
        (box.home / name).parent.mkdir()
        (box.home / name).symlink_to(f"../dotfiles/{name}")
    before = files(box)
    install(box)
    assert all(b" hook " in files(box)[f"dotfiles/{name}"] for name in (CLAUDE, CODEX))
    box.run("uninstall")
    assert files(box) == before
    assert all((box.home / name).is_symlink() for name in (CLAUDE, CODEX))
    assert {(box.home / name).stat().st_mode & 0o777 for name in (CLAUDE, CODEX)} == {0o640}


def test_a_dangling_link_is_written_through_and_dangles_again(box):
    (link := box.home / CLAUDE).parent.mkdir()
    link.symlink_to(box.home / "dotfiles/claude.json")
    install(box)
    assert "PreToolUse" in json.loads((box.home / "dotfiles/claude.json").read_text())["hooks"]
    box.run("uninstall")
    assert (link.is_symlink(), link.exists()) == (True, False)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (CLAUDE, b'{\n"a": 1,\n}', "does not parse: .*line [23]"),
        (CLAUDE, b"[]", "does not hold an object"),
        (CLAUDE, b'{"hooks": []}', "`hooks` is not a table"),
        (CLAUDE, b'{"hooks": {"Stop": ["x"]}}', "`hooks.Stop` is not a list"),
        (CLAUDE, "{}".encode("utf-16"), "not UTF-8"),
        pytest.param(CLAUDE, b"[" * 200_000, "nested too deeply", id="deep"),
        (CODEX, b"a = \n", "does not parse: .*line 1"),
        (CODEX, b"[hooks.Stop]\n", "`hooks.Stop` is not a list"),
    ],
)
def test_a_bad_file_is_refused_and_the_other_client_is_still_set_up(box, name, content, cause):
    good = put(box.home / (CODEX if name == CLAUDE else CLAUDE), b"")
    bad = put(box.home / name, content)
    assert re.search(f"~/{name}: .*{cause}", install(box, code=1).stderr)
    assert b" hook " in good.read_bytes()
    box.run("uninstall")
    assert (bad.read_bytes(), good.read_bytes()) == (content, b"")


def test_uninstall_says_so_when_ours_are_in_a_file_that_has_broken(box):
    install(box)
    broken = put(box.home / CLAUDE, (box.home / CLAUDE).read_bytes() + b"}").read_bytes()
    assert f"~/{CLAUDE}: it does not parse" in box.run("uninstall", code=1).stderr
    assert ((box.home / CLAUDE).read_bytes(), (box.home / CODEX).exists()) == (broken, False)


def test_uninstall_finds_hooks_that_were_installed_with_other_variables(box):
    install(box, CLAUDE_CONFIG_DIR=str(box.home / "work"))
    assert "work/settings.json" in files(box)
    box.run("uninstall")
    assert files(box) == {}


def test_uninstall_needs_no_ledger(box):
    put(box.home / CLAUDE, b'{"a": 1}')
    install(box)
    shutil.rmtree(launcher_path().parent)
    box.run("uninstall")
    assert files(box) == {CLAUDE: b'{"a": 1}'}


def test_uninstall_warns_only_of_hooks_that_lose_their_trust(box):
    mine = "[[hooks.{}]]\nhooks = [{{ command = 'mine' }}]\n".format
    config = put(box.home / CODEX, mine("Stop").encode())
    install(box)
    config.write_text(config.read_text() + mine("PreToolUse"))
    assert re.search("own for PreToolUse came after ours.*Hooks need review", box.run("uninstall").stdout)
    assert config.read_text() == mine("Stop") + mine("PreToolUse")


@pytest.mark.parametrize("linked", ["config.toml", "auth.json", None])
def test_in_a_seance_pane_the_lasting_config_is_written(box, linked):
    (pane := box.home / ".cache/seance-codex/7").mkdir(parents=True)
    real = box.home / ("my-codex" if linked else ".codex")
    if linked:
        (pane / linked).symlink_to(put(real / linked, b""))
    install(box, CODEX_HOME=str(pane))
    assert all(path.is_symlink() for path in pane.iterdir())
    shutil.rmtree(pane)
    assert "PreToolUse" in tomllib.loads((real / "config.toml").read_text())["hooks"]


def test_a_file_of_our_own_is_written_and_removed_but_never_in_place_of_the_users(box, monkeypatch):
    site, path = placing.all_sites()[0], box.home / "plugins/guard.js"
    site = site._replace(placement=OwnFile(str(path), f"run({json.dumps(site.command)})"))
    monkeypatch.setattr(placing, "all_sites", lambda: [site])
    write_launcher()
    list(placing.install_hooks())
    assert path.read_text() == site.placement.content
    list(placing.remove_hooks())
    assert files(box) == {}
    path.write_text("mine")
    with pytest.raises(UserError, match="a file of your own"):
        list(placing.install_hooks())
    list(placing.remove_hooks())
    assert path.read_text() == "mine"


@pytest.mark.skipif(not os.path.exists("/usr/bin/python3"), reason="needs the system's Python")
@pytest.mark.parametrize(("command", "is_held"), [("rm -rf src", True), ("ls", False)])
def test_without_its_python_the_launcher_still_holds_what_may_be_dangerous(box, command, is_held):
    write_launcher()
    launcher_path().write_text(re.sub("(?m)^python=.*", "python=/gone", launcher_path().read_text()))
    sent = json.dumps(get_client("codex").hooks().shell_payload(command, str(box.project))).encode()
    assert (b'"deny"' in subprocess.check_output([launcher_path(), "hook", "codex"], input=sent)) is is_held


def test_a_python_that_fails_is_not_taken_for_no_objection(box):
    write_launcher()
    launcher_path().write_text(re.sub("(?m)^python=.*", "python=/bin/false", launcher_path().read_text()))
    assert b"guard is off" in subprocess.check_output([launcher_path(), "hook", "codex"], input=b"{}")


def test_without_its_package_the_launcher_warns_and_counts_it_in_bounded_space(box):
    write_launcher()
    launcher_path().write_text(re.sub("(?m)^packages=.*", "packages=/gone", launcher_path().read_text()))
    failures = box.state / "guard-failures"

    def launch():
        done = subprocess.run([launcher_path(), "hook", "codex"], input=b"x" * 200_000, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        assert "guard is off" in json.loads(done.stdout)["systemMessage"]
        assert (failures.stat().st_mode & 0o777, box.state.stat().st_mode & 0o777) == (0o600, 0o700)
        return failures.read_text().splitlines()

    (line,) = launch()
    assert "package" in line
    assert int(line.split()[0]) == pytest.approx(time.time(), abs=60)
    failures.write_text("1 earlier\n" * 1000)
    assert len(lines := launch()) == 500
    assert "package" in lines[-1]
