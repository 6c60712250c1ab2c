"""Our hooks go into a settings text and come out again, however the user has laid it out."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.editing.json_syntax import JsonSyntax
from seance.setup.hooks.shared_settings import SettingsText

COMMAND = "'/my data/seance-monitor/guard/seance-monitor' hook codex 2>/dev/null || true"
OURS = {"type": "command", "command": COMMAND, "timeout": 5}
GROUP = {"hooks": [OURS]}
THEIRS = {"type": "command", "command": "seance-monitor status # not // a comment"}
PARSERS = {"s.json": JsonSyntax().parse, "s.toml": tomllib.loads}

JSON = [
    "{}",
    "{ }\n",
    "{\n}\n",
    "{ // nothing yet\n}",
    '{"a":1}',
    '{"hooks": {}}',
    '{"hooks": {"Stop": [], "disabled": ["x"]}}',
    '{\n\t"url": "https://x/*y*/\\"", // why\n\t"n": 1.0e3 // last\n\t/* more */\n}\n// end',
    '{"a": 1 // last\n}',
    '{"a": "é😀\u2028" /* last */ }',
    '{"hooks": 1, "hooks": {"Stop": [{"hooks": []}]}}',
    '// top\n{\n  "hooks": {\n    "Stop": [\n      // none\n    ]\n  }\n}\n',
    json.dumps({"hooks": {"Stop": [{"matcher": "Bash", "hooks": [THEIRS]}]}, "z": None}, indent=4),
]
TOML = [
    "# only a comment",
    'model = "x"',
    'model = "x"\n\n\n',
    "x = nan\n[tui]\ntheme = 1 # why\n\n# [old]\n",
    'text = """\n[[hooks.Stop]]\n\u2028"""\nlist = [\n  [1],\n]\n',
    "[hooks]\n",
    "hooks = {}\n",
    'hooks = { Stop = [{ hooks = [{ command = "a" }] }] } # inline\n',
    'hooks.Stop = [{ hooks = [{ command = "a" }] }]\n',
    "[hooks]\nStop = []\n",
    "[hooks]\n'PreToolUse' = [\n  # first\n  { hooks = [{ command = 'a' }] }, # why\n]\n",
    "[hooks]\nStop = [\n  {hooks=[{command='a'}]},\n]\n",
    '[hooks.state."/a=b/config.toml:stop:0:0"]\ntrusted_hash = "x"\n',
    "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand = 'a'\n[tui]\n[[hooks.Stop]]\nhooks = [{ command = 'b' }]\n",
]


def installed(name, text, command=COMMAND):
    settings = SettingsText(name, text)
    group = {"hooks": [OURS | {"command": command}]}
    settings.add({"PreToolUse": group, "Stop": group}, command)
    return settings.text


def removed(name, text, keep=()):
    settings = SettingsText(name, text)
    settings.remove(keep)
    return settings.text


def check_round_trip(name, text):
    added = installed(name, text)
    before, after = (PARSERS[name](version).get("hooks", {}) for version in (text, added))
    assert after == before | {event: [*before.get(event, []), GROUP] for event in ("PreToolUse", "Stop")}
    assert installed(name, added) == added
    assert removed(name, added, SettingsText(name, text).empty_containers()) == text
    return added


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "text"), [*(("s.json", text) for text in JSON), *(("s.toml", text) for text in TOML)])
def test_ours_come_last_and_leave_no_trace(name, text, newline):
    added = check_round_trip(name, text.replace("\n", newline))
    if "\r" in newline and "\n" in text:
        assert added.count("\n") == added.count("\r\n")


@given(st.data(), st.sampled_from([{}, {"a": []}, {"hooks": {"Stop": [{}, {}]}, "b": "//"}, {"hooks": {"Stop": []}}]))
def test_comments_and_space_may_stand_between_any_two_tokens(data, settings):
    gaps = st.lists(st.sampled_from([" ", "\t", "\n", '// a", }\n', "/* ,\n] */"]), max_size=2).map("".join)
    tokens = json.dumps(settings, indent=0, separators=("\n,", "\n:\n")).replace("[]", "[\n]").split("\n")
    check_round_trip("s.json", "".join(data.draw(gaps) + token for token in [*tokens, ""]))


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_json_gets_the_files_own_indentation(indent):
    text = json.dumps({"hooks": {"Stop": [{"hooks": [THEIRS]}]}}, indent=indent)
    added = installed("s.json", text)
    assert added == json.dumps(json.loads(added), indent=indent)


@pytest.mark.parametrize(("name", "text"), [("s.json", "{}"), ("s.toml", "a = 1\n"), ("s.toml", "hooks = {}\n")])
def test_a_moved_launcher_is_corrected_in_place(name, text):
    elsewhere = installed(name, text, "/old/seance-monitor/guard/seance-monitor hook codex 2>/dev/null || true")
    assert installed(name, elsewhere) == installed(name, text)


@pytest.mark.parametrize("handlers", [[OURS, THEIRS], [THEIRS, OURS], [OURS, THEIRS, OURS]])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_handler_that_joined_our_json_group_stays(handlers, indent):
    text = json.dumps({"hooks": {"Stop": [GROUP, {"hooks": handlers}], "PreToolUse": [GROUP]}}, indent=indent)
    assert json.loads(removed("s.json", text)) == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


def test_what_follows_our_toml_tables_stays():
    later = "[[hooks.Stop.hooks]]\ncommand = 'mine'\n\n# Trust\n[hooks.state.key]\ntrusted_hash = 'x'\n"
    assert removed("s.toml", installed("s.toml", "a = 1\n") + later) == "a = 1\n\n[[hooks.Stop]]\n" + later


def test_a_handler_that_joined_our_inline_group_stays():
    text = f'[[hooks.Stop]]\nhooks = [{{ command = "{COMMAND}" }}, {{ command = "mine" }}] # both\n'
    assert removed("s.toml", text) == '[[hooks.Stop]]\nhooks = [{ command = "mine" }] # both\n'


def test_a_comment_inside_our_json_part_stays():
    text = installed("s.json", '{"a": 1}').replace('"Stop"', '// later\n"Stop"')
    assert removed("s.json", text) == '{"a": 1\n// later\n}'


@pytest.mark.parametrize(
    "command", [f"{COMMAND} ; mine", f"echo {COMMAND}", "seance-monitor hook codex", "it's", "", None, ["a"]]
)
def test_a_command_that_only_resembles_ours_is_the_users(command):
    text = json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}})
    assert removed("s.json", text) == text
