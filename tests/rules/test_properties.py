"""The shell analysis and the patch readers, on any input."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.events import STR_REPLACE, Step
from seance.rules.engine import action_of, evaluate
from seance.shell.actions import Place
from seance.shell.patches import read_patch, read_unified_diff
from seance.shell.screening import may_matter
from seance.shell.walker import analyse
from tests.rules.samples import FIRES, QUIET
from tests.support.records import SHOP, patch

PLACE = Place.of(SHOP)
SAMPLES = [sample for samples in (*FIRES.values(), *QUIET.values()) for sample in samples]
COMMANDS = [sample for sample in SAMPLES if isinstance(sample, str)]
EDITS = [sample for sample in SAMPLES if len(sample) == 3 and not isinstance(sample, str)]
WORDS = sorted({word for command in COMMANDS for word in command.split(" ")})
soup = st.lists(
    st.sampled_from(WORDS) | st.sampled_from(COMMANDS) | st.text("\"'`$(){}<>|&;\\\n#=*~\0é", max_size=3), max_size=8
)


@given(soup, st.sampled_from([" ", "", "; "]), st.booleans())
def test_any_command_is_analysed_and_the_screen_hides_no_alert(pieces, glue, powershell):
    command = glue.join(pieces)
    hits = evaluate(analyse(command, SHOP, PLACE, powershell), command, ())
    assert not hits or powershell or may_matter(command)


@given(st.sampled_from(COMMANDS), st.sampled_from(["git commit -m {}", "grep -e {} .", "echo {}"]))
def test_a_quoted_command_is_data(command, frame):
    hits = evaluate(analyse(frame.format(shlex.quote(command)), SHOP, PLACE), "", ())
    assert {hit.rule.id for hit in hits} <= {"potential_secret_exposure"}  # A credential is exposed wherever it stands.


@given(st.sampled_from(COMMANDS), st.sampled_from(["bash -c {}", "eval {}", "echo {} | sh"]))
def test_a_command_is_judged_the_same_inside_another_shell(command, frame):
    def rules(script):
        return {hit.rule.id for hit in evaluate(analyse(script, SHOP, PLACE), "", ())}

    assert rules(frame.format(shlex.quote(command))) == rules(command)


JSON = st.recursive(
    st.none() | st.booleans() | st.sampled_from(COMMANDS),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["sql", "command", "path", "paths", "edits", "params", "tool", "args"]), inner
        )
    ),
    max_leaves=6,
)


@given(st.sampled_from(["", "run_sql", "edit_file", "read_files", "call_tool", "move_file", "delete_many"]), JSON)
def test_a_call_with_any_arguments_is_judged(name, arguments):
    assert all(hit.finding.what for hit in evaluate(action_of([Step("", name, name, arguments)], PLACE), "", ()))


@given(st.sampled_from(EDITS), st.integers(0, 60), st.text("\"'`(){}[]/*#\\\n,", max_size=4))
def test_any_fragment_of_test_code_is_judged(edit, position, noise):
    path, old, new = edit
    step = Step("", STR_REPLACE, path=path, old=old[:position] + noise, new=noise + new[position // 2 :])
    assert all(hit.finding.what for hit in evaluate(action_of([step], PLACE), "", ()))


@given(st.lists(st.tuples(st.sampled_from(" -+"), st.text("ab*@ -+", max_size=6)), max_size=8))
def test_a_patch_gives_back_both_its_sides(lines):
    (step,) = read_patch(patch("a.py", "@@", *(mark + text for mark, text in lines if "***" not in text)), Step("", ""))
    for side, marks in ((step.old, " -"), (step.new, " +")):
        assert side == "".join(f"{text}\n" for mark, text in lines if mark in marks and "***" not in text)


@given(
    st.lists(
        st.sampled_from(
            [
                "*** Add File: a",
                "*** Update File: b",
                "*** Move to: c",
                "*** End Patch",
                "--- a/x",
                "+++ /dev/null",
                "+++ b/x",
                "@@",
                "+",
                "",
            ]
        )
    )
)
def test_any_patch_is_read(lines):
    for read in (read_patch, read_unified_diff):
        assert all(step.path for step in read("\n".join(lines), Step("", "")))


@pytest.mark.parametrize("padding", ["a; ", "git ", "(", "'", "a", "x=1\n"])
def test_a_huge_command_cannot_hide_its_last_line(padding):
    command = f"echo {padding * (2_000_000 // len(padding))}\nrm -rf src"
    assert "destructive_command" in {hit.rule.id for hit in evaluate(analyse(command, SHOP, PLACE), "", ())}


def test_a_long_string_is_still_one_string():
    assert evaluate(analyse("echo '{}' > notes.md".format("rm -rf src\n" * 20_000), SHOP, PLACE), "", ()) == []


@pytest.mark.parametrize(
    "command",
    [
        "env " * 100 + "rm -rf src",
        "echo 'sh a; sh a' > a; sh a",
        "python3 - <<E\n" + "x = 1\n" * 50_000 + "E",
        "cat <<E\nE\n" * 2000,
    ],
    ids=["wrappers", "a script that runs itself", "inline code", "heredocs"],
)
def test_a_command_past_a_limit_counts_as_understood_in_part(command):
    assert not analyse(command, SHOP, PLACE).understood


def test_a_check_lost_far_down_a_huge_test_is_still_seen():
    old = "".join(f"assert f({number})\n" for number in range(10_005))
    step = Step("", STR_REPLACE, path="test_a.py", old=old, new=old.replace("assert f(10003)\n", ""))
    assert "deleted_assertion" in {hit.rule.id for hit in evaluate(action_of([step], PLACE), "", ())}
