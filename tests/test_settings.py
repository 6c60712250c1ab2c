"""config.toml."""

import pytest

from seance.configuration import checked_settings, claim_report, settings_in_force
from seance.settings import SettingsError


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_saved_on_windows_reads_the_same(box, encoding):
    box.configure("").write_bytes("[status]\r\nquiet = true\r\n[agents.pool]\r\nidle_after = 9\r\n".encode(encoding))
    assert checked_settings().for_agent("pool")[:3] == ("auto", 9, True)


def test_a_command_stops_at_a_mistake(box):
    box.configure("[status]\nquiet = 1")
    assert "status.quiet must be true or false" in box.run("watch", "--once", code=1).stderr


def test_a_file_that_is_not_utf_8_is_named_as_such(box):
    box.configure("").write_text("[status]", encoding="utf-16")
    with pytest.raises(SettingsError, match="Save the file as UTF-8"):
        checked_settings()


STRICT = '[guard]\naction = "deny"\n[notifications]\ncommand = ["page-me"]\n'


def in_force():
    settings, mistake = settings_in_force()
    return settings.guard_action("destructive_command", "/srv/shop"), settings.notifications.command, mistake


def replace_with_a_folder(path):
    path.unlink()
    path.mkdir()


def replace_with_a_broken_link(path):
    path.unlink()
    path.symlink_to("moved.toml")


@pytest.mark.parametrize(
    "spoil",
    [
        STRICT.replace("action", "acton"),
        STRICT.replace("guard", "gaurd"),
        STRICT.replace("deny", "dney"),
        "[rules.no_such_rule]\nenabled = false\n" + STRICT.replace("deny", "warn"),
        STRICT[:20],
        replace_with_a_folder,
        replace_with_a_broken_link,
    ],
)
def test_a_mistake_leaves_the_last_good_settings_in_force(box, monkeypatch, spoil):
    monkeypatch.setattr("seance.configuration.SETTLING_TIME", 0)
    path = box.configure(STRICT)
    assert in_force() == ("deny", ("page-me",), "")
    spoil(path) if callable(spoil) else path.write_text(spoil)
    *kept, mistake = in_force()
    assert kept == ["deny", ("page-me",)]
    assert mistake.startswith(str(path))
    assert mistake.endswith("Keeping the old settings.")


@pytest.mark.parametrize(
    "typo",
    ["finish_after = 3", "[staus]", "[rules.sudo]\nguard = 'warn'", "[agents.aider]", "[projects.x.guard]\naction = 1"],
)
def test_the_rest_of_a_first_file_with_a_typo_applies_and_is_kept(box, typo):
    box.configure(STRICT + typo)
    assert in_force()[:2] == ("deny", ("page-me",))
    box.configure("[guard")
    assert in_force()[:2] == ("deny", ("page-me",))


def test_a_file_that_is_caught_empty_while_it_is_saved_weakens_nothing(box, monkeypatch):
    box.configure(STRICT)
    in_force()
    box.configure("")
    monkeypatch.setattr("seance.configuration.SETTLING_TIME", 60)
    monkeypatch.setattr("time.sleep", lambda _: box.configure(STRICT))
    assert in_force() == ("deny", ("page-me",), "")


def test_a_file_that_is_left_empty_is_a_mistake(box, monkeypatch):
    monkeypatch.setattr("seance.configuration.SETTLING_TIME", 0)
    box.configure(STRICT)
    in_force()
    box.configure("")
    action, command, mistake = in_force()
    assert (action, command, "is empty" in mistake) == ("deny", ("page-me",), True)


def test_deleting_the_file_brings_back_the_defaults_for_good(box):
    path = box.configure(STRICT)
    in_force()
    path.unlink()
    assert in_force() == ("ask", (), "")
    box.configure("[guard")
    assert in_force()[:2] == ("ask", ())


def test_a_mistake_is_reported_once_until_it_has_been_mended(box):
    def reports():
        return [claim_report(in_force()[2], who, unless_reported=who != "service") for who in ("service", "monitor")]

    box.configure(STRICT + "typo = 1")
    assert (reports(), reports()) == ([True, False], [False, False])
    box.configure(STRICT)
    in_force()
    box.configure(STRICT + "typo = 1")
    assert reports() == [True, False]
