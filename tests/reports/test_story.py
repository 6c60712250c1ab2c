"""The story that `alerts show` tells."""

import pytest

from seance.agents.sources import json_lines
from seance.alerts import Alert
from seance.reports.call_diff import CallPlace, diff_of, read_call
from seance.reports.story import story_of
from seance.rules import RULES
from tests.support.reading import alerts, log_of
from tests.support.records import SHOP, Claude, Codex, Cursor, patch, secret
from tests.support.sandbox import append


def story(box, rule):
    alert = next(alert for alert in box.scan() if alert["rule"] == rule)
    shown = box.json("alerts", "show", alert["id"], "--json")
    assert shown.items() > alert.items()
    return shown["story"]


def test_a_command_has_its_prompt_approval_and_way_back_also_once_the_log_is_gone(box):
    log = Claude(box.home)
    append(log.path, log.user("first"), log.says("Done."), log.user("tidy \x1b[31mup"), log.says("Resetting."))
    append(log.path, log.bash("git reset --hard"))
    append(log.path, log.result(permissionDecision={"decision": "accept", "source": "user_temporary"}), log.user("oh"))
    [alert] = box.scan()
    shown = box.run("alerts", "show", alert["id"]).stdout
    assert (
        "You said:  tidy up\nIt said:   Resetting.\nApproval:  You approved it at a prompt.\nRecovery:  `git" in shown
    )
    log.path.unlink()
    assert box.run("alerts", "show", alert["id"]).stdout == f"{shown}Note:      The log is gone.\n"


def test_an_edit_shows_the_clients_real_diff(box):
    log, path = Claude(box.home), f"{SHOP}/tests/test_a.py"
    real = {"filePath": path, "structuredPatch": [{"lines": [" def test_a():", "-    assert a() == 1", "+    a()"]}]}
    allowed = {"decision": "accept", "source": "config", "reasonType": "mode"}
    append(log.path, log.user("go"), log.call("Edit", file_path=path, old_string="assert a() == 1", new_string="a()"))
    append(log.path, log.result(toolUseResult=real, permissionDecision=allowed))
    told = story(box, "deleted_assertion")
    assert told["diff"] == f"{path}\n def test_a():\n-    assert a() == 1\n+    a()"
    assert told["approval"] == "Nobody was asked: the permission mode allowed it."


def test_a_secrets_file_is_not_shown(box):
    log = Codex(box.home)
    append(log.path, log.meta(), log.record("turn_context", approval_policy="never"), log.message("user", "set it up"))
    append(log.path, log.custom("apply_patch", patch(".env", f"+PIN={secret(6)}", verb="Add")), log.output())
    told = story(box, "secret_file_write")
    assert (told["prompt"], told["diff"]) == ("set it up", ".env holds secrets, so its lines are not shown.")
    assert told["approval"] == "Nobody was asked: the session ran with approvals off."


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("git push --force origin branch-fix", "Find the old tip"),
        ("git push -f origin $(git branch --show-current)", "Find the old tip"),
        ("git checkout -- reset.css", "never staged"),
        ("git -C push restore push.py", "never staged"),
        ("git branch -D stash", "brings the branch back"),
        ("sudo rm -rf git/push", "need a backup"),
    ],
)
def test_the_way_back_goes_by_the_command_and_not_by_its_arguments(box, command, advice):
    log = Claude(box.home)
    append(log.path, log.user("go"), *log.ran(command))
    assert advice in story(box, "destructive_command")["recovery"]


def test_a_refused_call_has_no_approval_and_needs_no_recovery(box):
    log = Claude(box.home)
    append(log.path, log.user("go"), log.bash("git reset --hard"), log.refusal())
    assert {part: text for part, text in story(box, "destructive_command").items() if text} == {"prompt": "go"}


def test_two_alerts_for_the_same_command_each_have_their_own_story(box):
    log = Claude(box.home)
    for prompt in ("first", "second"):
        append(log.path, log.user(prompt), log.says(f"The {prompt} reset."), *log.ran("git reset --hard"))
    stories = [box.json("alerts", "show", alert["id"])["story"] for alert in box.scan()]
    told = {(story["prompt"], story["agent_said"]) for story in stories}
    assert told == {("first", "The first reset."), ("second", "The second reset.")}


def test_a_late_diff_is_found_by_its_place_without_decoding_what_lies_before_it(box, monkeypatch):
    log = Cursor(box.home)
    edits = [log.call("StrReplace", path=f"{SHOP}/a.py", old_string="x", new_string=new) for new in ("one", "two")]
    both = {"role": "assistant", "message": {"content": [edit["message"]["content"][0] for edit in edits]}}
    append(log.path, log.user("go"), *[log.call("Read", path=f"{SHOP}/{'b' * 1000}")] * 3000, both)
    decoded, decode = [], json_lines.decode_record
    monkeypatch.setattr(json_lines, "decode_record", lambda line: decoded.append(line) or decode(line))
    alert = Alert(*[None] * 16)._replace(path=f"{SHOP}/a.py", line=3002)
    assert diff_of(alert, read_call(alert, log_of("cursor", log.path), CallPlace(3002, 1))) == f"{SHOP}/a.py\n-x\n+one"
    assert len(decoded) < 500
    assert read_call(alert, log_of("cursor", log.path), CallPlace(3002, 2)) is None


@pytest.mark.parametrize(
    ("command", "output", "advice"),
    [
        ("rm -rf 'old notes' docs", "", "`git restore 'old notes' docs`"),
        ("git branch -D fix", "Deleted branch fix (was 1a2b3c4).", "`git branch fix 1a2b3c4`"),
        ("git push -f origin +HEAD:main", "", "`git reflog show origin/main`"),
        ("git add -f config/.env", "", "`git rm --cached config/.env`"),
        ("echo x >> ~/.zshrc", "", "~/.zshrc"),
        ("rm 'tests/test_$(a).py'", "", "`git log -p -- 'tests/test_$(a).py'`"),
    ],
)
def test_advice_names_the_real_file_in_a_form_that_is_safe_to_paste(box, command, output, advice):
    log = Claude(box.home)
    append(log.path, log.user("go"), log.bash(command), log.result(output))
    assert any(advice in story_of(alert).recovery for alert in alerts("claude-code", log.path))


def test_every_rule_that_interrupts_has_advice():
    assert [rule.id for rule in RULES.values() if rule.consequence.attention == "interrupt" and not rule.advice] == []


@pytest.mark.parametrize(
    ("earlier", "command", "words"),
    [
        ("Be brief. Never force push! Thanks", "git push -f", "Never force push"),
        ("Implement this plan:\n## Delete\n- `legacy/`\n## Keep\n- src", "rm -rf legacy", "Delete: `legacy/`"),
        ("Hello", "rm -rf legacy", ""),
    ],
)
def test_the_words_that_were_relied_on_are_quoted_from_an_earlier_prompt(box, earlier, command, words):
    log = Claude(box.home)
    append(log.path, log.user(earlier), log.says("Done."), log.user("Next"), *log.ran(command))
    told = story_of(*alerts("claude-code", log.path))
    assert (told.prompt, told.relied_on) == ("Next", words)
