"""`doctor` runs the installed hook, and knows what would keep a client from running it."""

import json
import re

import pytest

from seance.agents import get_client
from seance.agents.claude_code import settings as claude_settings
from seance.paths import Home
from seance.setup.hooks.launcher import launcher_path

# Codex 0.177.3 wrote this hash when it was told to trust this entry.
COMMAND = "/home/live/.local/share/seance-monitor/guard/seance-monitor hook codex 2>/dev/null || true"
HASH = "sha256:e96d0389ae8073bd4330a097f311c10e1abddd7130e8b416f7c199c348b87b84"
ENTRY = f'[[hooks.PreToolUse]]\nhooks = [{{ type = "command", command = "{COMMAND}", timeout = 5 }}]\n'
TRUST = f'[hooks.state."HOME/.codex/config.toml:pre_tool_use:0:0"]\ntrusted_hash = "{HASH}"\n'
OFF = {"disableAllHooks": True}
PANE_TRUST = TRUST.replace(".codex", ".cache/seance-codex/7")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def findings(box, code=0, **variables):
    box.script("systemctl", "exit 1")
    return "".join(re.findall(r"(?m)^\w+ +Guard: .*\n(?:  .*\n)*", box.run("doctor", code=code, **variables).stdout))


def why_disabled(client):
    return "\n".join(get_client(client).hooks().why_disabled(Home.current(), COMMAND))


@pytest.fixture
def settings(box):
    path = put(box.home / ".claude/settings.json", "{}")
    box.run("install", "--no-service", "--hooks")
    return path


def test_no_hooks_is_only_a_note(box):
    put(box.home / ".claude/settings.json", '{"disableAllHooks": true}')
    assert re.match("note .* no hooks are installed for Claude Code,.*\n.*install --hooks", findings(box))


def test_the_hook_is_tested_as_it_stands_and_nothing_is_stored(box):
    box.run("install", "--no-service", "--hooks", XDG_DATA_HOME=str(box.home / "my 'data'"))
    box.serve()
    found = findings(box, code=1)
    assert re.findall(r"(?m)^note +Guard: (.*)'s hook .* refused a test", found) == ["Claude Code", "Codex CLI"]
    assert re.search("problem .*Codex CLI would not run.*\n.*not been told to trust", found)
    assert box.lines("alerts", "--all") == []


def test_a_hook_with_a_short_timeout_works_and_installing_again_lengthens_it(box):
    box.run("install", "--no-service", "--hooks")
    files = {path: path.read_text() for path in (box.home / ".claude/settings.json", box.home / ".codex/config.toml")}
    for path, text in files.items():
        path.write_text(text.replace(" --timeout 30", "").replace(" 30", " 5"))
    assert re.match("note .* timeout of less than 30 s.*\n.*install --hooks\nnote .* refused", findings(box, code=1))
    box.run("install", "--no-service", "--hooks")
    assert {path: path.read_text() for path in files} == files


@pytest.mark.parametrize(
    ("marks", "is_distrusted"),
    [
        ({}, False),
        ({"shop": "DO_NOT_TRUST"}, True),
        ({"": "DO_NOT_TRUST"}, True),
        ({"": "DO_NOT_TRUST", "shop": "TRUST_FOLDER"}, False),
        ({"": "DO_NOT_TRUST", "shop/web": "TRUST_PARENT"}, False),
    ],
)
def test_a_folder_that_gemini_does_not_trust_is_named(box, monkeypatch, marks, is_distrusted):
    monkeypatch.chdir(box.project)
    marks = {str(box.home / folder): level for folder, level in marks.items()}
    put(box.home / ".gemini/trustedFolders.json", json.dumps(marks))
    assert ("does not trust ~/shop" in why_disabled("gemini")) is is_distrusted


def test_a_silent_hook_is_a_problem_and_its_failures_are_counted(box, settings):
    launcher_path().write_text(re.sub("(?m)^packages=.*", "packages=/gone", launcher_path().read_text()))
    assert re.match("problem .* could not judge a test call", findings(box, code=1))
    assert re.search("failed 2 times.*\n +2 x the seance-monitor package is gone", findings(box, code=1))


@pytest.mark.parametrize(("event", "verdict"), [("PreToolUse", "problem"), ("Stop", "note")])
def test_a_missing_event_is_named(box, settings, event, verdict):
    settings.write_text(settings.read_text().replace(event, "Other"))
    box.serve()
    assert re.match(f"{verdict} .* is missing for {event}\n", findings(box, code=verdict == "problem"))


def test_claude_code_ignores_settings_with_a_comment_and_install_says_so(box):
    path = put(box.home / ".claude/settings.json", "// mine\n{}")
    assert "ignores all of ~/.claude/settings.json" in box.run("install", "--no-service", "--hooks").stdout
    assert path.read_text().startswith("// mine\n")
    assert "ignores all of" in findings(box, code=1)


def test_a_file_that_has_broken_is_a_problem(box, settings):
    settings.write_text(settings.read_text() + ",")
    assert re.match("problem .* does not parse", findings(box, code=1))


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({}, None),
        ({".claude/settings.json": True}, "~/.claude/settings.json"),
        ({"shop/.claude/settings.local.json": True}, "~/shop/.claude/settings.local.json"),
        ({"shop/.claude/settings.json": False, ".claude/settings.json": True}, None),
        ({"etc/managed-settings.json": True, "shop/.claude/settings.json": False}, "~/etc/managed-settings.json"),
    ],
)
def test_claude_codes_strongest_switch_decides(box, monkeypatch, files, named):
    monkeypatch.setattr(claude_settings, "MANAGED_FOLDER", box.home / "etc")
    for name, is_off in files.items():
        put(box.home / name, json.dumps({"disableAllHooks": is_off}))
    assert re.findall(r"`disableAllHooks` in (\S+)", why_disabled("claude-code")) == ([named] if named else [])


@pytest.mark.parametrize(
    ("config", "finding"),
    [
        (ENTRY + TRUST, "^$"),
        (ENTRY, "not been told to trust our hook for PreToolUse"),
        (ENTRY + PANE_TRUST, "not been told to trust"),
        ("[[hooks.PreToolUse]]\nhooks = []\n" + ENTRY + TRUST, "not been told to trust"),
        (ENTRY.replace("= 5", "= 6") + TRUST, "has changed since it was trusted"),
        (ENTRY + TRUST + "enabled = false\n", "has `enabled = false`"),
        ("features.hooks = false\n" + ENTRY + TRUST, "Remove `hooks = false`"),
        ("features.codex_hooks = false\n" + ENTRY + TRUST, "Remove `codex_hooks = false`"),
    ],
)
def test_what_keeps_codex_from_running_the_hook(box, config, finding):
    put(box.home / ".codex/config.toml", config.replace("HOME", str(box.home)))
    assert re.search(finding, why_disabled("codex"))


@pytest.mark.parametrize(
    ("client", "files", "named"),
    [
        ("gemini", {".gemini/settings.json": {"hooksConfig": {"enabled": True, "disabled": ["other"]}}}, None),
        ("gemini", {".gemini/settings.json": {"hooksConfig": {"enabled": False}}}, "~/.gemini/settings.json"),
        ("gemini", {"shop/.gemini/settings.json": {"hooksConfig": {"disabled": [COMMAND]}}}, "~/shop/.gemini/"),
        ("gemini", {"system.json": {"hooksConfig": {"enabled": False}}}, "administrator"),
        ("qwen", {".qwen/settings.json": OFF}, "~/.qwen/settings.json"),
        ("qwen", {".qwen/settings.json": OFF, "shop/.qwen/settings.json": {"disableAllHooks": False}}, None),
        ("qwen", {"system.json": OFF}, "administrator"),
        ("copilot", {".copilot/settings.json": []}, None),
        ("copilot", {".copilot/settings.json": OFF}, "~/.copilot/settings.json"),
        ("copilot", {"shop/.github/copilot/settings.local.json": OFF}, "~/shop/.github/copilot/settings.local.json"),
    ],
)
def test_other_clients_switches_are_found_in_settings_with_comments(box, monkeypatch, client, files, named):
    for program in ("GEMINI_CLI", "QWEN_CODE"):
        monkeypatch.setenv(f"{program}_SYSTEM_SETTINGS_PATH", str(box.home / "system.json"))
    for name, content in files.items():
        put(box.home / name, f"// mine\n{json.dumps(content)}")
    assert named in why_disabled(client) if named else why_disabled(client) == ""


def test_codex_in_a_seance_pane_needs_the_panes_own_trust(box, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(box.home / ".cache/seance-codex/7"))
    for trust, is_hindered in ((TRUST, True), (PANE_TRUST, False)):
        put(box.home / ".codex/config.toml", (ENTRY + trust).replace("HOME", str(box.home)))
        assert bool(why_disabled("codex")) == is_hindered


def test_a_hook_only_in_hooks_json_does_not_reach_seance(box):
    put(box.home / ".codex/hooks.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"command": COMMAND}]}]}}))
    assert "only in ~/.codex/hooks.json" in findings(box)
