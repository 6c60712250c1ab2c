"""With the rc line in place, real shells behave as they do without it, and every launch gets a pill."""

import re
import shlex
import subprocess

import psutil
import pytest

from tests.support.programs import need
from tests.support.sandbox import COMMAND, eventually
from tests.support.sidebar import wait_for_pill
from tests.support.terminal import PROMPT, Terminal

AGENT = 'echo "real[$*]${SEANCE_POOL_PID:+ monitored}"'
every_shell = pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])


def install(box, shell, **variables):
    """Returns the rc line."""
    return box.run("install", "--no-service", SHELL=shell, **variables).stdout.splitlines()[-1]


def prepend(shell, folder):
    return f"set -gx PATH {folder} $PATH" if shell == "fish" else f"export PATH={folder}:$PATH"


@pytest.fixture
def pane(box, seance):
    """The variables of a pane in which Séance has a wrapper of its own."""
    box.script("pool", AGENT)
    forks = box.script("pool", "echo the fork wins", box.root / "fork").parent
    return box.pane() | {"SEANCE_BIN_DIR": str(forks), "PATH": f"{forks}:{box.variables['PATH']}"}


@every_shell
def test_every_kind_of_launch_is_wrapped_though_seance_prepends_after_the_rc_file(box, pane, shell):
    box.script("launcher", 'exec pool "$@"')
    with Terminal(box, shell, f"{install(box, shell)}\n{prepend(shell, '$SEANCE_BIN_DIR')}", **pane) as terminal:
        for launch in ("pool", "A=1 pool", "command pool", "env A=1 pool", "timeout 9 pool", "launcher"):
            assert "real[a b] monitored" in terminal.run(f"{launch} 'a b'"), launch
        terminal.type("exec pool last\n", until="real[last] monitored")


@every_shell
def test_a_folder_that_is_prepended_later_does_not_win_and_path_does_not_grow(box, pane, shell):
    newer = box.script("pool", 'echo "newer ${SEANCE_POOL_PID:+monitored} $PATH."', box.root / "newer").parent
    line = install(box, shell)
    with Terminal(box, shell, f"{line}\n{line}", **pane) as terminal:
        terminal.run(prepend(shell, newer))
        path = f"{box.home}/.local/share/seance-monitor/bin:{newer}:{pane['PATH']}"
        assert f"newer monitored {path}." in terminal.run("pool")


@every_shell
def test_a_script_that_runs_the_line_is_wrapped_whatever_it_prepends(box, pane, shell):
    program = need(shell)
    script = f"{install(box, shell)}\n{prepend(shell, '$SEANCE_BIN_DIR')}\npool a"
    done = subprocess.run([program, "-c", script], env=box.variables | pane, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("real[a] monitored\n", "")


@every_shell
def test_a_suspended_agent_has_the_job_name_and_exit_code_that_it_has_unwrapped(box, seance, shell):
    box.script("pool", 'echo "up $$."; read -r; exit 5')

    def suspend_and_resume(rc):
        with Terminal(box, shell, rc, **box.pane()) as terminal:
            agent = psutil.Process(int(re.search(r"up (\d+)", terminal.type("pool go\n", until=".\r\n"))[1]))
            if rc:
                wait_for_pill(seance, "pool-7", "Idle")
            terminal.type("\x1a", until=PROMPT)
            terminal.run("jobs >jobs")
            terminal.type("fg\n" if shell == "fish" else "fg %pool\n")
            eventually(lambda: agent.status() != psutil.STATUS_STOPPED)
            terminal.type("\n", until=PROMPT)
            code = re.search(r"code=(\d+)", terminal.run("echo code=$status" if shell == "fish" else "echo code=$?"))
        return re.search(r"(?i)(stopped|suspended)\s+(.*)", (box.project / "jobs").read_text())[2], code[1]

    unwrapped = suspend_and_resume("")
    assert unwrapped[0] == "pool go"
    assert suspend_and_resume(install(box, shell)) == unwrapped


@pytest.mark.parametrize("defined", ["before", "after"])
@pytest.mark.parametrize(
    ("shell", "definition"),
    [
        *((shell, "alias pool='pool --mine'") for shell in ("bash", "zsh", "fish")),
        *((shell, 'pool() { command pool --mine "$@"; }') for shell in ("bash", "zsh")),
        ("fish", "function pool; command pool --mine $argv; end"),
    ],
)
def test_the_users_own_function_or_alias_works_and_gets_a_pill(box, pane, shell, definition, defined):
    lines = [definition, install(box, shell)][:: 1 if defined == "before" else -1]
    with Terminal(box, shell, "\n".join([*lines, prepend(shell, "$SEANCE_BIN_DIR")]), **pane) as terminal:
        assert "real[--mine a] monitored" in terminal.run("pool a")
    if not definition.startswith("alias"):
        script = "\n".join([*lines, "pool a"])
        output = subprocess.check_output([shell, "-c", script], env=box.variables | pane, text=True)
        assert output == "real[--mine a] monitored\n"


@every_shell
def test_the_agent_still_starts_after_an_uninstall_from_another_pane(box, seance, shell):
    box.script("pool", AGENT)
    with Terminal(box, shell, install(box, shell), **box.pane()) as terminal:
        assert "real[] monitored" in terminal.run("pool")
        box.run("uninstall")
        assert "real[]\r" in terminal.run("pool")


@pytest.mark.parametrize("order", ["before", "after"])
def test_bashs_prompt_keeps_the_users_command_and_exit_code(box, pane, order):
    lines = ["PROMPT_COMMAND='echo saw=$?'", install(box, "bash")][:: 1 if order == "before" else -1]
    with Terminal(box, "bash", "\n".join([*lines, prepend("bash", "$SEANCE_BIN_DIR")]), **pane) as terminal:
        assert "monitored" in terminal.run("pool")
        assert "saw=3" in terminal.run("(exit 3)")
        assert "code=3" in terminal.run("echo code=$?")


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_strict_options_neither_end_the_shell_nor_show_the_hook(box, pane, shell):
    with Terminal(box, shell, f"set -eu\n{install(box, shell)}\nset -x", **pane) as terminal:
        assert "seance_monitor" not in terminal.run("false && true")
        assert "real[] monitored" in terminal.run("pool")


@every_shell
@pytest.mark.parametrize("name", ["my 'data' [*] $x \\ &", "a:b"])
def test_the_wrappers_folder_may_have_any_name(box, pane, shell, name):
    data = {"XDG_DATA_HOME": str(box.home / name)}
    rc = f"{install(box, shell, **data)}\n{prepend(shell, '$SEANCE_BIN_DIR')}"
    with Terminal(box, shell, rc, **pane | data) as terminal:
        assert "real[] monitored" in terminal.run("pool")


def wrapper_findings(box, **variables):
    return "".join(re.findall(r"Wrappers: .*\n(?:  .*\n)?", box.run("doctor", **variables).stdout))


def test_the_line_is_asked_for_only_when_a_wrapped_agent_is_installed(box, pane):
    box.script("systemctl", "exit 1")
    (box.bin / "pool").unlink()
    assert box.run("install", "--no-service", **pane).stdout == "Found: no agent yet.\n"
    with_ours = pane | {"PATH": f"{pane['PATH']}:{box.home}/.local/share/seance-monitor/bin"}
    assert wrapper_findings(box, **with_ours) == ""
    box.script("pool", AGENT)
    assert "Wrote wrappers for pool in" in box.run("install", "--no-service", **pane).stdout
    assert re.search("do not win.*fork/pool\n.*Add to ~/.bashrc", wrapper_findings(box, **with_ours))


def test_doctor_notices_a_lost_hook_and_wrappers_of_another_version(box, pane):
    box.script("systemctl", "exit 1")
    rc = f"{install(box, 'bash')}\nunset PROMPT_COMMAND\n{prepend('bash', '$SEANCE_BIN_DIR')}"
    assert "another version" not in wrapper_findings(box)
    with (box.home / ".local/share/seance-monitor/bin/seance-wrapper.bash").open("a") as shared:
        shared.write("# older\n")
    with Terminal(box, "bash", rc, **pane) as terminal:
        output = terminal.run(f"{shlex.join(COMMAND)} doctor")
    assert "another version wrote them" in output
    assert "Move to the end of ~/.bashrc" in output
