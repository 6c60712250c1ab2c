"""A wrapper is invisible: the agent gets exactly what it would have had without one."""

import os
import shutil
import subprocess

import psutil
import pytest

from tests.support.records import Codebuff
from tests.support.sandbox import REPO, eventually, is_gone
from tests.support.sidebar import notifications, pill, pill_history, wait_for_pill
from tests.support.terminal import PROMPT, Terminal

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
    with Terminal(box, "bash", **box.pane()) as terminal:
        terminal.type(f"{WRAPPERS}/pool\n", until=f"tty {terminal.name} pid")
        wait_for_pill(seance, "pool-7", "Idle")
        (agent,) = terminal.shell.children()
        monitor = box.monitor_of(agent)
        terminal.type("\x1a", until="Stopped")
        assert agent.status() == psutil.STATUS_STOPPED
        assert monitor.status() != psutil.STATUS_STOPPED
        assert pill(seance, "pool-7") == "Idle"
        terminal.type("fg\n")
        eventually(lambda: agent.status() != psutil.STATUS_STOPPED)
        terminal.type("\x03", until=PROMPT)
        wait_for_pill(seance, "pool-7", None)
        assert "code=130" in terminal.run("echo code=$?")
        eventually(lambda: is_gone(monitor))


@pytest.mark.parametrize("entry", ["~/tools", "~", "~root/..{home}/tools"])
def test_a_quoted_tilde_in_path_is_expanded_as_bash_does(box, entry):
    for folder in (box.home, box.home / "tools"):
        box.script("pool", 'echo "$0 $PATH"', folder)
    path = f"{entry.format(home=box.home)}:/usr/bin:/bin"
    direct = run(box, "bash", "-c", "pool", PATH=path)
    assert run(box, WRAPPERS / "pool", PATH=path).stdout == direct.stdout
    assert direct.returncode == run(box, WRAPPERS / "pool", PATH=path).returncode


def test_nothing_else_in_path_is_expanded(box):
    box.script("pool", "echo real")
    done = run(box, WRAPPERS / "pool", PATH=f"~$(touch made):~/`touch made`:~;touch made:{box.variables['PATH']}")
    assert (done.stdout, done.stderr, list(box.project.iterdir())) == ("real\n", "", [])


@pytest.mark.parametrize("in_pane", [True, False])
@pytest.mark.parametrize(
    "exported",
    [
        *({"SHELLOPTS": option} for option in ("errexit", "nounset", "xtrace", "verbose", "noglob", "posix")),
        {"SHELLOPTS": "allexport:emacs:errexit:history:keyword:monitor:noclobber:pipefail"},
        {"BASHOPTS": "extglob:failglob:nocasematch:nullglob"},
        {"POSIXLY_CORRECT": "1"},
        {"BASH_ENV": "noisy", "ENV": "noisy"},
        {f"BASH_FUNC_{name}%%": "() {  echo hijacked\n}" for name in ("exec", "source", "read", "printf", "pool")},
        {"PS1": "$ ", "PS2": "> ", "PS4": "++", "IFS": "o", "OLDPWD": "/usr", "odd-name": "kept"},
    ],
    ids=lambda exported: " ".join(exported.values())[:20],
)
def test_exported_shell_state_reaches_the_agent_and_leaves_the_wrapper_alone(box, seance, exported, in_pane):
    (box.bin / "pool").symlink_to(shutil.which("env"))
    (box.project / "noisy").write_text("echo noise; exit 3")
    variables = exported | {"SHLVL": "1", "PWD": str(box.project)} | (box.pane() if in_pane else {})
    done = run(box, WRAPPERS / "pool", "-0", **variables)
    inherited = dict(entry.split("=", 1) for entry in done.stdout.split("\0")[:-1])
    assert inherited.pop("SEANCE_MONITOR_HOPS")
    assert bool(inherited.pop("SEANCE_POOL_PID", None)) == in_pane
    assert (inherited, done.stderr, done.returncode) == (box.variables | variables, "", 0)


def test_exported_options_reach_an_agent_whose_path_holds_an_equals_sign(box):
    folder = box.script("pool", 'echo "$-"', box.root / "version=2").parent
    assert "f" in run(box, WRAPPERS / "pool", SHELLOPTS="noglob", PATH=f"{folder}:/usr/bin:/bin").stdout


def behind_the_wrapper(box, *scripts):
    """Returns a PATH on which a `pool` for each script follows our wrapper."""
    folders = [box.script("pool", body, box.root / f"copy{n}").parent for n, body in enumerate(scripts)]
    return ":".join(map(str, [WRAPPERS, *folders, "/usr/bin:/bin"]))


@pytest.mark.parametrize("start", ["pool", "exec pool", "timeout 9 env pool"])
def test_an_agent_that_starts_itself_gets_the_same_copy(box, start):
    agent = f'echo "new $*"; case $1 in "") {start} child;; child) {start} child --version;; esac'
    path = behind_the_wrapper(box, f"[[ $2 ]] && {{ echo new last; exit; }}; {agent}", "echo old")
    assert run(box, "pool", PATH=path).stdout == "new \nnew child\nnew last\n"


def test_an_agent_that_restarts_itself_later_gets_the_same_copy(box):
    path = behind_the_wrapper(box, 'echo "$SEANCE_MONITOR_HOPS"', "echo old")
    agent, depth, started, rest = run(box, "pool", PATH=path).stdout.rstrip("\n").split(":", 3)
    a_minute_ago = f"{agent}:{depth}:{int(started) - 60}:{rest}"
    assert run(box, "pool", PATH=path, SEANCE_MONITOR_HOPS=a_minute_ago).stdout.startswith("pool:1:")


@pytest.mark.parametrize("arguments", ['"$@"', "$((DEPTH + 1))"])
def test_the_only_copy_may_nest_to_any_depth(box, arguments):
    path = behind_the_wrapper(box, f"export DEPTH=$((DEPTH + 1)); ((DEPTH < 20)) || exec echo deep; pool {arguments}")
    assert run(box, "pool", PATH=path).stdout == "deep\n"


SHIMS = {
    "exec": 'exec pool "$@"',
    "child": 'pool "$@"',
    "three processes": 'timeout 9 timeout 9 sh -c \'pool "$@"; exit\' - "$@"',
    "leaves PATH": 'PATH=${PATH/"${0%/*}:"/} pool "$@"',
    "skips itself": FORK_WRAPPER,
    "cleans, exec": 'exec env -i HOME="$HOME" PATH="$PATH" pool "$@"',
    "cleans, then a child": 'exec env -i PATH="$PATH" timeout 9 pool "$@"',
    "cleans and closes": '(exec 196<&- 197<&-; env -i PATH="$PATH" timeout 9 pool "$@"); exit',
}


@pytest.mark.parametrize("first", SHIMS)
@pytest.mark.parametrize("second", ["exec", "leaves PATH", "cleans, exec"])
def test_each_shim_that_calls_back_runs_once(box, first, second):
    shims = [f"echo first; {SHIMS[first]}", f"echo second; {SHIMS[second]}"]
    path = behind_the_wrapper(box, *shims, 'echo "real $*"; exit 4', "echo old")
    done = run(box, "pool", "a: b", "*\n", PATH=path)
    assert (done.stdout, done.returncode) == ("first\nsecond\nreal a: b *\n\n", 4)


@pytest.mark.parametrize("given", [[], ["fix it"]])
@pytest.mark.parametrize("call", ['--model m "$@"', '"$@" --model m'])
def test_a_shim_adds_its_options_once(box, given, call):
    path = behind_the_wrapper(box, f"timeout 9 pool {call}", 'echo "$#"')
    assert run(box, "pool", *given, PATH=path).stdout == f"{len(given) + 2}\n"


def test_a_shim_that_rewrites_the_arguments_is_stepped_over_in_the_end(box):
    assert run(box, "pool", PATH=behind_the_wrapper(box, "pool run $$", "echo real")).stdout == "real\n"


@pytest.mark.parametrize("start", ["exec", 'exec env -i PATH="$PATH"', 'exec env -i HOME="$HOME" PATH="$PATH"'])
def test_a_shim_with_no_agent_behind_it_does_not_loop(box, start):
    assert run(box, "pool", PATH=behind_the_wrapper(box, f'{start} {WRAPPERS}/pool "$@"')).returncode == 127


def test_an_agent_that_starts_itself_in_a_clean_environment_gets_the_same_copy(box):
    path = behind_the_wrapper(box, '[[ $1 ]] && exec echo new; env -i PATH="$PATH" pool child', "echo old")
    assert run(box, "pool", PATH=path).stdout == "new\n"


def test_the_only_copy_inherits_no_descriptor_of_ours(box):
    path = behind_the_wrapper(box, "exec ls /proc/self/fd")
    assert run(box, "pool", PATH=path).stdout == run(box, box.root / "copy0/pool").stdout


def test_the_arguments_stay_out_of_the_environment(box):
    assert "private" not in run(box, "pool", "private", PATH=behind_the_wrapper(box, "env")).stdout


def test_the_longest_arguments_still_fit(box):
    path = behind_the_wrapper(box, SHIMS["child"], 'echo "${#1} ${#2}"')
    assert run(box, "pool", "x" * 130_000, "y" * 130_000, PATH=path).stdout == "130000 130000\n"


@pytest.mark.parametrize("record", ["pool:123:0", "pool:09:08::", "freebuff:0:0::", "pool:a[$(exit)]:1::"])
def test_a_record_from_the_release_or_a_damaged_one_is_harmless(box, record):
    done = run(box, "pool", PATH=behind_the_wrapper(box, "echo real", "echo old"), SEANCE_MONITOR_HOPS=record)
    assert (done.stdout, done.stderr) == ("real\n", "")
