"""The user's command gets its notice, inside the unit's sandbox or outside it, and cannot harm the service."""

import json
import subprocess
import sys

import psutil
import pytest

from seance.notify import user_command
from seance.notify.user_command import run_user_command
from tests.support.programs import need
from tests.support.sandbox import eventually, is_gone

NOTICE = {"message": "Delete `café`?\n$(touch made) \ud800"}
ARGUMENTS = ["a b", "", "$HOME", "${HOME}", "$$", "100%h", ";", "--user"]
RECORDER = 'printf "%s\\n" "$@" >arguments; cat >notice; echo "$NOTIFY_SOCKET" >socket; echo noise; echo noise >&2'
# Like the manager, it turns "$$" into "$", expands any other variable and leaves "%" alone.
SYSTEMD_RUN = r"""
printf '%s\n' "$@" >asked
while [[ $1 != -- ]]; do shift; done
program=$2 arguments=()
for word in "${@:3}"; do
  [[ ${word//'$$'/} == *'$'* ]] && word=expanded
  arguments+=("${word//'$$'/$}")
done
exec "$program" "${arguments[@]}"
"""


def received(box):
    return (box.project / "arguments").read_text().splitlines(), json.loads((box.project / "notice").read_text())


def run_sandboxed(command):
    """Every socket() fails as it does for AF_INET under RestrictAddressFamilies=AF_UNIX."""
    strace = need("strace")
    call = f"from seance.notify.user_command import *; print(run_user_command({command!r}, {NOTICE!a}))"
    sandbox = [strace, "-o", "/dev/null", "-e", "trace=socket", "-e", "inject=socket:error=EAFNOSUPPORT"]
    return subprocess.check_output([*sandbox, sys.executable, "-c", call], text=True, timeout=60).strip()


@pytest.mark.parametrize("name", ["notify", "~/notify"])
def test_outside_the_sandbox_it_runs_directly_and_silently(box, capfd, monkeypatch, name):
    box.script("notify", RECORDER, box.home if "~" in name else box.bin)
    box.script("systemd-run", "exit 1")
    monkeypatch.setenv("NOTIFY_SOCKET", "@manager")
    assert run_user_command([name, *ARGUMENTS], NOTICE) is None
    assert received(box) == (ARGUMENTS, NOTICE)
    assert ((box.project / "socket").read_text(), *capfd.readouterr()) == ("\n", "", "")


def test_inside_the_sandbox_the_manager_starts_it(box):
    program = box.script("notify", RECORDER)
    box.script("systemd-run", SYSTEMD_RUN)
    assert run_sandboxed(["notify", *ARGUMENTS]) == "None"
    assert received(box) == (ARGUMENTS, NOTICE)
    asked = (box.project / "asked").read_text()
    expected = {"--user", "--pipe", "--wait", "--collect", "--quiet", "--property=RuntimeMaxSec=15", str(program)}
    assert expected <= set(asked.splitlines())
    assert "Delete" not in asked


def test_a_manager_that_refuses_is_reported(box):
    box.script("notify", RECORDER)
    box.script("systemd-run", "exit 1")
    assert run_sandboxed(["notify"]) == "notify exited with 1 under systemd-run"


@pytest.mark.parametrize(
    ("command", "payload", "problem"),
    [
        ([], {}, "the command is empty"),
        (["no\nsuch"], {}, "no such was not found, or is not executable"),
        (["sh", "-c", "exit 3"], {}, "sh exited with 3"),
        (["sh", "-c", "kill $$"], {}, "sh was ended by signal 15"),
        (["true", "\0"], {}, "true could not be run: embedded null byte"),
        (["true"], {"odd": {1}}, "true could not be run: Object of type set is not JSON serializable"),
        (["true"], {"unread": "x" * 1_000_000}, None),
    ],
)
def test_each_problem_is_one_line(command, payload, problem):
    assert run_user_command(command, payload) == problem


@pytest.mark.parametrize("size", [1, 1_000_000])
def test_a_command_that_hangs_is_ended_with_its_children(box, monkeypatch, size):
    monkeypatch.setattr(user_command, "TIME_LIMIT", 1)
    box.script("notify", "sleep 100 & echo $! >child; wait")
    assert run_user_command(["notify"], {"message": "x" * size}) == "notify did not finish in 1 s"
    child = int((box.project / "child").read_text())
    eventually(lambda: all(is_gone(process) for process in psutil.process_iter() if process.pid == child))
