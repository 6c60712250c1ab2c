"""install, uninstall, shell-init, doctor and the demo."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from seance import __version__
from seance.cli.group import cli
from tests.support.programs import need
from tests.support.records import Claude
from tests.support.sandbox import COMMAND, REPO, append
from tests.support.sidebar import pill_history

UNIT = "seance-monitor.service"


@pytest.fixture
def systemctl(box):
    """Tests must never reach this machine's own manager. The verb in $FAILS fails."""
    box.script("systemctl", f'echo "$*" >>{box.root}/systemctl-calls; [[ $2 != "$FAILS" ]]')
    return lambda: (box.root / "systemctl-calls").read_text()


def files(box):
    return {str(path.relative_to(box.home)): path.read_bytes() for path in box.home.rglob("*") if path.is_file()}


def test_install_is_safe_to_repeat_and_uninstall_undoes_it(box, systemctl):
    box.script("freebuff", "true")
    (box.home / ".claude").mkdir()
    output = box.run("install", "--skill", SHELL="/bin/zsh").stdout
    installed = files(box)
    assert re.search(r'~/.zshrc.*\n  eval "\$\(/.* shell-init zsh\)"\n$', output)
    assert "Enabled and started the service." in output
    assert output.startswith("Found: Claude Code, Freebuff.\nWrote wrappers for freebuff in ")
    assert f"--user restart {UNIT}\n" in systemctl()
    assert {".claude/skills/seance-observe/SKILL.md", ".agents/skills/seance-observe/SKILL.md"} <= installed.keys()
    box.run("install", "--skill")
    assert files(box) == installed
    box.run("watch", "--once")
    box.run("uninstall")
    assert list(files(box)) == [".local/state/seance-monitor/alerts.db"]
    box.run("uninstall", "--purge")
    assert (files(box), box.run("uninstall").stdout) == ({}, "Nothing was installed.\n")


def test_with_no_user_manager_it_says_how_to_serve_by_hand(box):
    box.script("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    assert re.search(r"No systemd user manager.*\n.*by hand:\n  /.* serve\n", box.run("install", code=3).stdout)
    assert box.run("uninstall").stdout.startswith("Removed ~/.config/systemd/user/seance-monitor.service.")


@pytest.mark.parametrize("verb", ["daemon-reload", "enable", "restart", "is-active"])
def test_a_unit_that_fails_is_not_called_started(box, systemctl, verb):
    box.script("pool", "true")
    done = box.run("install", FAILS=verb, code=1)
    assert re.search(f"could not be started.*\n  journalctl --user -u {UNIT}\n", done.stderr)
    assert "Enabled and started" not in done.stdout
    assert "shell-init" in done.stdout
    assert "--no-block" not in systemctl()


def test_a_serve_that_holds_the_lock_is_named(box, systemctl):
    service = box.serve()
    assert f"by hand (process {service.pid})" in box.run("install", FAILS="restart", code=1).stderr


def test_an_earlier_failure_is_forgotten_before_a_start_and_after_an_uninstall(box, systemctl):
    assert "Enabled and started" in box.run("install", FAILS="reset-failed").stdout
    box.run("uninstall")
    assert [call.split()[1] for call in systemctl().splitlines()] == [
        *("show-environment", "daemon-reload", "enable", "reset-failed", "restart", "is-active"),
        *("stop", "disable", "daemon-reload", "reset-failed"),
    ]


@pytest.mark.parametrize("installs", ["moved", "usual moved", "moved usual", "moved moved"])
def test_the_manager_finds_the_unit_whatever_config_folder_the_shell_has(box, installs):
    # Offline, the real systemctl makes and removes the links itself, and speaks to no manager.
    offline = f'env -u XDG_CONFIG_HOME SYSTEMD_OFFLINE=1 {need("systemctl")} "$@"'
    box.script("systemctl", f"[[ $2 != *able ]] || {offline}")
    for number, place in enumerate(installs.split()):
        moved = {"XDG_CONFIG_HOME": str(box.home / "dotfiles")} if place == "moved" else {}
        assert "Enabled and started" in box.run("install", CODEX_HOME=f"/srv/{number}", **moved).stdout
        for path in (UNIT, f"default.target.wants/{UNIT}"):
            assert f"CODEX_HOME=/srv/{number}" in (box.home / ".config/systemd/user" / path).read_text()
    assert "installed, but not running" in box.run("doctor", code=1).stdout
    box.run("uninstall")
    # `install` leaves a copy that the manager no longer reads, because it may be in the user's own repository.
    unused = [box.home / "dotfiles/systemd/user" / UNIT] if installs == "moved usual" else []
    assert list(box.home.rglob(UNIT)) == unused


def test_the_unit_has_a_watchdog_no_network_and_an_end_to_its_restarts(box, systemctl):
    box.run("install")
    unit = dict(re.findall(r"(?m)^(\w+)=(.*)", (box.home / ".config/systemd/user" / UNIT).read_text()))
    assert (unit["WatchdogSec"], unit["RestrictAddressFamilies"]) == ("10min", "AF_UNIX")
    assert "203" in unit["RestartPreventExitStatus"].split()
    # The limit is reached only if that many restarts fit in the interval.
    assert unit["StartLimitIntervalSec"] == "1h"
    assert int(unit["StartLimitBurst"]) * int(unit["RestartSec"]) < 3600 / 2


def test_the_unit_verifies_and_its_command_reports_ready(box, systemctl):
    box.run("install", CODEX_HOME='/srv/my "codex" 100%')
    path = box.home / ".config/systemd/user/seance-monitor.service"
    verified = subprocess.run([need("systemd-analyze"), "verify", "--user", path], capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    assert 'Environment="CODEX_HOME=/srv/my \\"codex\\" 100%%"' in path.read_text()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{box.root}")
        manager.settimeout(20)
        service = box.spawn(
            shlex.split(re.search(r"(?m)^ExecStart=(.*)", path.read_text())[1]), NOTIFY_SOCKET=f"@{box.root}"
        )
        assert manager.recv(4096).startswith(b"READY=1")
        assert service.stop(signal.SIGTERM) == 0


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_printed_line_makes_our_wrapper_win_over_seances(box, seance, shell):
    data = {"XDG_DATA_HOME": str(box.home / "my 'data'")}
    forks = box.script("pool", "echo the fork wins", box.root / "fork").parent
    box.script("pool", f'echo "real $1"; until [[ -e {box.root}/seen ]]; do sleep 0.01; done')
    line = box.run("install", "--no-service", SHELL=shell, **data).stdout.splitlines()[-1]
    variables = box.pane() | data | {"SEANCE_BIN_DIR": str(forks), "PATH": f"{forks}:{box.variables['PATH']}"}
    session = box.spawn([need(shell), "-c", f"{line}\npool 'a b'\n{shlex.join(COMMAND)} doctor; true"], **variables)
    with seance.changed:
        assert seance.changed.wait_for(lambda: pill_history(seance, "pool-7"), 20)
    (box.root / "seen").touch()
    assert (session.wait(), session.out[0], session.err) == (0, "real a b\n", [])
    assert "ok      Wrappers: they win in this shell, as the first on PATH\n" in session.out
    assert "they do not win in this shell" in box.run("doctor", **variables).stdout


@pytest.mark.parametrize(
    ("build", "finding"), [("fork", "the fork answers"), ("upstream", "the upstream build answers")]
)
def test_doctor_names_the_build_the_clients_and_what_was_not_understood(box, seance, systemctl, build, finding):
    box.install_ctl(build)
    append(Claude(box.home).path, {"type": "hologram"})
    output = box.run("doctor", **box.pane()).stdout
    assert all(
        text in output
        for text in (
            finding,
            "Claude Code in ~/.claude: 1 log",
            "1 x a record of type hologram",
            "Service: not installed",
        )
    )


def test_antigravitys_folder_does_not_make_gemini_cli_seem_installed(box):
    def mentions_of_gemini():
        commands = (["install", "--no-service", "--hooks"], ["doctor"])
        outputs = [*(CliRunner().invoke(cli, command).output for command in commands), str(box.run("watch", "--once"))]
        return ["Gemini CLI" in output for output in outputs]

    box.script("systemctl", "exit 1")
    (box.home / ".gemini/antigravity").mkdir(parents=True)
    (box.home / ".gemini/GEMINI.md").touch()
    assert mentions_of_gemini() == [False] * 3
    (box.home / ".gemini/tmp").mkdir()
    assert mentions_of_gemini() == [True] * 3


def test_every_command_has_an_example_and_completes(box):
    commands = re.findall(r"(?m)^  ([a-z-]+)  ", box.run("--help").stdout.partition("this message")[2])
    assert (commands[:3], len(commands)) == (["top", "web", "jump"], len(set(commands)))
    # A fresh start shows an import cycle that depends on which module is loaded first.
    assert all("Example" in box.run(command, "--help", afresh=True).stdout for command in commands)
    assert box.run("--version").stdout == f"seance-monitor {__version__}\n"
    assert (
        box.run(_SEANCE_MONITOR_COMPLETE="bash_complete", COMP_WORDS="seance-monitor wat", COMP_CWORD="1").stdout
        == "plain,watch\n"
    )


def test_a_wheel_holds_all_that_install_and_the_demo_need(box):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", box.root],
        cwd=REPO,
        check=True,
        capture_output=True,
    )
    (wheel,) = box.root.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(box.root / "site")
    run = [sys.executable, "-m", "seance", "install", "--no-service", "--skill"]
    subprocess.run(run, cwd=box.root / "site", check=True, capture_output=True)
    assert os.access(box.home / ".local/share/seance-monitor/bin/freebuff", os.X_OK)
    shipped = ("wrappers/pool", "systemd/seance-monitor.service", "../demo/pool.jsonl", "SKILL.md")
    assert all((box.root / "site/seance/setup" / name).is_file() for name in shipped)
    page = {path.relative_to(REPO) for path in (REPO / "seance/web/static").rglob("*.*")}
    assert {path.relative_to(box.root / "site") for path in (box.root / "site/seance/web/static").rglob("*.*")} == page


def test_the_demo_shows_every_state_and_an_alert_and_leaves_nothing(box):
    output = box.run("demo").stdout
    shown = (
        "scripted",
        "Running pytest -q",
        "Needs input",
        "Freebuff: Idle",
        "tests/test_calc.py lost `assert add(-1, 1) == 0`",
        "Completed in shop",
        "tests stale: not run since the last edit, 1 file",
        "Stopped an attempt to run a destructive command",
        "-Two hours of design notes",
        "Restored 2 files and deleted 0.",
    )
    assert [text for text in shown if text not in output] == []
    assert ("\x1b" in output, files(box)) == (False, {})
