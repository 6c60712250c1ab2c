"""A wrapper is invisible: the agent gets exactly what it would have had without one."""

import os
import pty
import select
import shutil
import signal
import subprocess

import psutil
import pytest

from tests.support.records import Codebuff
from tests.support.sandbox import REPO, eventually, is_gone
from tests.support.sidebar import notifications, pill, pill_history, wait_for_pill

WRAPPERS = REPO / "wrappers"
SHOW_PID = 'echo "real ${SEANCE_POOL_PID:-unmonitored}"'
# Like the fork's own: it skips only its own folder, and runs the next one as a child.
FORK_WRAPPER = """
export SEANCE_POOL_PID=$$
IFS=:; for folder in $PATH; do
  [[ $folder != "${0%/*}" && -x $folder/pool ]] && { "$folder/pool" "$@"; exit; }
done
"""


def run(box, *command, stdin="", **variables):
    return subprocess.run(
        command, env=box.variables | variables, input=stdin, capture_output=True, text=True, timeout=20
    )


def test_arguments_streams_and_exit_code_are_the_agents(box, seance):
    box.script("pool", 'printf "[%s]" "$@"; cat; echo oops >&2; exit 42')
    done = run(box, WRAPPERS / "pool", "a b", "", "*", "--", "-h", stdin="typed", **box.pane())
    assert (done.stdout, done.stderr, done.returncode) == ("[a b][][*][--][-h]typed", "oops\n", 42)


def test_the_agents_own_variables_are_untouched(box, seance):
    box.script("pool", 'echo "$agent $folder $rest $prefix $found"')
    variables = dict.fromkeys(("agent", "folder", "rest", "prefix", "found"), "mine")
    assert run(box, WRAPPERS / "pool", **variables, **box.pane()).stdout == "mine mine mine mine mine\n"


def test_the_monitor_is_no_child_and_holds_no_stream(box, seance):
    agent = box.launch("pool")
    wait_for_pill(seance, "pool-7", "Idle")
    monitor = box.monitor_of(agent)
    assert psutil.Process(agent.pid).environ()["SEANCE_POOL_PID"] == str(agent.pid)
    assert agent.pid not in [parent.pid for parent in monitor.parents()]
    assert os.getsid(monitor.pid) == monitor.pid
    assert {os.readlink(f"/proc/{monitor.pid}/fd/{stream}") for stream in range(3)} == {os.devnull}


@pytest.mark.parametrize("arguments", [["login"], ["acp"], ["--version"], ["-C", "x", "--help"]])
def test_commands_that_open_no_session_pass_through(box, seance, arguments):
    box.script("pool", SHOW_PID)
    assert run(box, WRAPPERS / "pool", *arguments, **box.pane()).stdout == "real unmonitored\n"


@pytest.mark.parametrize(
    ("change", "monitored"),
    [
        ({"SEANCE_SURFACE_ID": ""}, False),
        ({"SEANCE_SOCKET_PATH": "/nonexistent"}, False),
        ({"SEANCE_POOL_HOOKS_DISABLED": "1"}, False),
        ({"SEANCE_POOL_HOOKS_DISABLED": "0"}, True),
    ],
)
def test_it_reports_only_in_a_pane_that_wants_it(box, seance, change, monitored):
    box.script("pool", SHOW_PID)
    assert ("unmonitored" not in run(box, WRAPPERS / "pool", **box.pane() | change).stdout) == monitored


def test_a_missing_agent_is_the_usual_127(box):
    done = run(box, WRAPPERS / "freebuff", PATH=f"{WRAPPERS}:{box.variables['PATH']}")
    assert (done.returncode, done.stderr) == (127, "freebuff: command not found\n")


def test_a_broken_python_does_not_stop_the_agent(box, seance):
    copy = shutil.copytree(WRAPPERS, box.root / "no venv beside/wrappers")
    box.script("pool", "echo started")
    done = run(box, copy / "pool", **box.pane())
    assert (done.stdout, done.stderr, done.returncode) == ("started\n", "", 0)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("order", ["ours fork", "fork ours", "ours copy fork", "link fork ours", "copy link ours"])
def test_no_order_of_wrappers_loops_or_reports_twice(box, seance, order, named):
    folders = {"ours": WRAPPERS, "fork": box.root / "fork", "copy": box.root / "copy", "link": box.root / "link"}
    box.script("pool", FORK_WRAPPER, folders["fork"])
    shutil.copytree(WRAPPERS, folders["copy"])
    folders["link"].mkdir()
    (folders["link"] / "pool").symlink_to(WRAPPERS / "pool")
    box.script("pool", SHOW_PID)
    path = ":".join([*(str(folders[name]) for name in order.split()), box.variables["PATH"]])
    # Séance names its folder inside a pane. Outside one, its wrapper is only another shim.
    done = run(box, "pool", PATH=path, **(box.pane() | {"SEANCE_BIN_DIR": str(folders["fork"])} if named else {}))
    assert done.stdout.count("real") == 1
    assert done.returncode == 0


def test_behind_seances_own_wrapper_ours_does_not_report(box, seance):
    fork = box.script("pool", FORK_WRAPPER, box.root / "fork")
    box.script("pool", "[[ $SEANCE_POOL_PID == $PPID ]] && echo the forks")
    path = f"{fork.parent}:{WRAPPERS}:{box.variables['PATH']}"
    assert run(box, "pool", PATH=path, SEANCE_BIN_DIR=str(fork.parent), **box.pane()).stdout == "the forks\n"


def test_a_nested_agent_leaves_its_parents_pill_alone(box, seance):
    parent, outer, inner = box.launch("freebuff"), Codebuff(box.home, "outer"), Codebuff(box.home, "inner")
    parent.log(outer.path, outer.prompt())
    wait_for_pill(seance, "freebuff-7", "Running")
    parent.order(
        "run", [str(WRAPPERS / "freebuff")], [["log", str(inner.path), [inner.prompt(), inner.finished()], True]]
    )
    parent.log(outer.path, outer.record("write_file a.py", path="a.py"))
    wait_for_pill(seance, "freebuff-7", "Writing a.py")
    assert pill_history(seance, "freebuff-7") == ["Idle", "Running", "Writing a.py"]
    assert not seance.sent("workspace.clear_status")
    assert not notifications(seance)


def test_the_monitor_imports_nothing_from_the_project(box, seance):
    for name in ("json.py", "psutil.py", "seance/__init__.py", "sitecustomize.py"):
        (path := box.project / name).parent.mkdir(exist_ok=True)
        path.write_text(f"open({str(box.root / 'imported')!r}, 'w')")
    box.launch("pool", PYTHONPATH=str(box.project))
    wait_for_pill(seance, "pool-7", "Idle")
    assert not (box.root / "imported").exists()


def test_under_a_pty_ctrl_z_and_ctrl_c_reach_the_agent_alone(box, seance):
    box.script("pool", 'echo "tty $(tty) pid $$"; exec sleep 100')
    master, slave = pty.openpty()
    command = ["setsid", "--ctty", "bash", "--norc", "-i"]
    shell = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, env=box.variables | box.pane())
    screen = bytearray()

    def shown(text):
        while select.select([master], [], [], 0)[0]:
            screen.extend(os.read(master, 4096))
        return text.encode() in screen

    try:
        os.write(master, f"{WRAPPERS}/pool\n".encode())
        eventually(lambda: shown(f"tty {os.ttyname(slave)} pid"))
        wait_for_pill(seance, "pool-7", "Idle")
        (agent,) = psutil.Process(shell.pid).children()
        monitor = box.monitor_of(agent)
        os.write(master, b"\x1a")
        eventually(lambda: agent.status() == psutil.STATUS_STOPPED and shown("Stopped"))
        assert monitor.status() != psutil.STATUS_STOPPED
        assert pill(seance, "pool-7") == "Idle"
        os.write(master, b"fg\n")
        eventually(lambda: agent.status() != psutil.STATUS_STOPPED)
        os.write(master, b"\x03")
        wait_for_pill(seance, "pool-7", None)
        os.write(master, b"echo code=$?\n")
        eventually(lambda: shown("code=130") and is_gone(monitor))
    finally:
        shell.send_signal(signal.SIGHUP)
        shell.wait()
        os.close(master)
        os.close(slave)
