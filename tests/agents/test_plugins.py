"""The scripts that OpenCode and Pi load, run in Node with a stand-in for the guard."""

import json
import shlex
import shutil
import subprocess

import pytest

from seance.agents import get_client
from seance.agents.hooks import Moment, Origin
from seance.paths import Home

NODE = shutil.which("node")
pytestmark = pytest.mark.skipif(not NODE, reason="needs Node")

HOSTS = {
    "opencode": """
        const client = { tui: { showToast: async ({ body }) => shown.push(body.message) } };
        process.execArgv.push("--user-agent=opencode/1.1.65");
        const [start, ...others] = Object.values(await import(`${file}?as-version-1`));
        if (others.length) throw new Error("OpenCode would call every export");
        const handlers = await start({ directory: "/srv/shop", client });
        const call = { tool: "bash", sessionID: "s", callID: "c" };
        await handlers["tool.execute.before"](call, { args }).catch((error) => (refusal = error.message));
    """,
    "pi": """
        const on = {};
        plugin.default({ on: (name, handler) => (on[name] = handler) });
        const reply = { message: { role: "assistant", content: [{ type: "thinking" }, { text: "All pass." }] } };
        const sessionManager = { getSessionId: () => "s", getSessionFile: () => "/s.jsonl", getBranch: () => [reply] };
        const ui = { notify: (text) => shown.push(text), confirm: async (_, text) => shown.push(text) && user };
        const ctx = { cwd: "/srv/shop", hasUI: user !== null, ui, sessionManager };
        refusal = (await on.tool_call({ toolName: "bash", toolCallId: "c", input: args }, ctx))?.reason;
        for (let stop = 0; stop < stops; stop++) {
            const result = await on.agent_before_settle({ outcome: "completed", entries: [] }, ctx);
            if (result?.continue) shown.push(result.entries[0].content);
        }
    """,
}


def run(box, client, command, user=None, stops=0, timeout=20):
    """Returns the reason for which the call was refused, and what the user was shown."""
    hooks = get_client(client).hooks()
    hooks.timeout = timeout
    (box.root / "plugin.mjs").write_text(hooks.placement(Home.current(), command).content)
    host = f"""
        import * as plugin from "{box.root}/plugin.mjs";
        const file = "{box.root}/plugin.mjs", user = {json.dumps(user)}, stops = {stops}, shown = [];
        const args = {{ command: "rm -rf é", padding: "x".repeat(1e6) }};
        let refusal;
        {HOSTS[client]}
        console.log(JSON.stringify([refusal, shown]));
    """
    done = subprocess.run([NODE, "--input-type=module"], input=host, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return tuple(json.loads(done.stdout))


def answering(answer):
    return f"{{ cat; echo; }} >>payloads; printf %s {shlex.quote(json.dumps(answer))}"


def heard(box, client):
    payloads = map(json.loads, (box.project / "payloads").read_text().splitlines())
    return [get_client(client).hooks().read(payload, Origin()) for payload in payloads]


@pytest.mark.parametrize("client", HOSTS)
def test_the_guard_hears_of_a_call_and_can_refuse_it(box, client):
    refusal = get_client(client).hooks().objection("seance-monitor: no", ask=False)
    assert run(box, client, answering(refusal)) == ("seance-monitor: no", [])
    [event] = heard(box, client)
    assert (event.moment, event.session_id, event.cwd) == (Moment.BEFORE_CALL, "s", "/srv/shop")
    assert [(step.id, step.command) for step in event.steps] == [("c", "rm -rf é")]


@pytest.mark.parametrize("client", HOSTS)
def test_a_warning_is_shown_and_the_call_runs(box, client):
    assert run(box, client, answering(get_client(client).hooks().warning("Mind")), user=True) == (None, ["Mind"])


@pytest.mark.parametrize("client", HOSTS)
@pytest.mark.parametrize(
    ("command", "warns"), [("true", []), ("/missing/guard", []), ("echo null", []), ("echo '{'; exit 2", [True])]
)
def test_a_guard_with_no_objection_that_can_be_read_lets_the_call_run(box, client, command, warns):
    refusal, warnings = run(box, client, command, user=True)
    assert (refusal, ["guard is off" in warning for warning in warnings]) == (None, warns)


@pytest.mark.parametrize("client", HOSTS)
def test_a_call_is_held_if_the_guard_never_answers(box, client):
    assert "did not answer in time" in run(box, client, "exec sleep 100", timeout=0.3)[0]


def test_opencode_2_has_a_call_refused_through_its_own_hook(box, monkeypatch):
    host = """
        const hooks = {}, tool = { hook: async (name, handler) => (hooks[name] = handler) };
        await plugin.default.setup({ location: { directory: "/srv/shop" }, tool });
        const call = { tool: "shell", sessionID: "s", id: "c", input: args };
        await hooks["execute.before"](call).catch((error) => (refusal = error.message));
    """
    monkeypatch.setitem(HOSTS, "opencode", host)
    test_the_guard_hears_of_a_call_and_can_refuse_it(box, "opencode")
    assert run(box, "opencode", answering(get_client("opencode").hooks().warning("Mind"))) == (None, [])


@pytest.mark.parametrize(("user", "result"), [(True, (None, ["why"])), (False, ("why", ["why"])), (None, ("why", []))])
def test_pi_asks_the_user_and_refuses_when_there_is_none(box, user, result):
    assert run(box, "pi", answering(get_client("pi").hooks().objection("why", ask=True)), user) == result


def test_pi_can_be_sent_back_and_then_says_that_it_was(box):
    assert run(box, "pi", answering(get_client("pi").hooks().sending_back("Test")), stops=2) == (None, ["Test"] * 2)
    stops = [(event.moment, event.said, event.was_sent_back) for event in heard(box, "pi")[1:]]
    assert stops == [(Moment.STOPPING, "All pass.", False), (Moment.STOPPING, "All pass.", True)]
