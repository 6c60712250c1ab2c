"""config.toml."""

import pytest

from seance.settings import SettingsError
from seance.watcher.configuration import checked_settings


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[staus]", "staus is not a setting. Allowed here: status, agents"),
        ("[status]\nidle_after = '5'", "status.idle_after must be a number of seconds"),
        ("[status]\nidle_after = nan", "status.idle_after must be a number of seconds"),
        ("[status]\nmode = 'fast'", 'status.mode must be "auto" or "activity"'),
        ("status = 1", "status must be a table"),
        ("[agents.aider]\nquiet = true", "agents.aider.log_dir is missing"),
        ("[agents.'a b']\nlog_dir = '/x'", "agents.a b is not a usable name"),
        ("[roots]\nclaude = ['/x']", "roots.claude is not a setting. Allowed here: claude-code, codex"),
        ("[roots]\ncodex = ['x']", "roots.codex must be a path that starts with / or ~"),
        ("[rules.sudo]\nenabled = false", "rules.sudo is not a setting. Allowed here: "),
        ("[rules.hook_bypass]\nseverity = 'low'", 'must be "warning" or "critical"'),
        ("[projects.'~/x'.ignore]\npaths = 'a'", "projects.~/x.ignore.paths must be a list of strings"),
        pytest.param("[status]\nidle_after = " + "9" * 5000, "too many digits", id="long"),
        pytest.param("[status]\nidle_after = 0x" + "f" * 5000, "too many digits", id="long hex"),
        ('[projects."~a\\u0000"]', "a string holds \\u0000"),
        ('[notifications]\ncommand = ["a", "\\u0000"]', "a string holds \\u0000"),
        ("[status", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(box, text, complaint):
    path = box.configure(text)
    with pytest.raises(SettingsError) as error:
        checked_settings()
    assert str(error.value).startswith(f"{path}: ")
    assert complaint in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(box, encoding):
    box.configure("").write_bytes("[status]\r\nquiet = true\r\n[agents.pool]\r\nidle_after = 9\r\n".encode(encoding))
    assert checked_settings().for_agent("pool")[:3] == ("auto", 9, True)


def test_a_command_stops_at_a_mistake(box):
    box.configure("[status]\nquiet = 1")
    assert "status.quiet must be true or false" in box.run("watch", "--once", code=1).stderr
