"""Two agents in one project, as their logs alone show them."""

import pytest

from seance.alerts import AlertFilter
from seance.reports.recap import recap
from seance.store import Store
from seance.store.turns import session_logs
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append
from tests.support.stored import index
from tests.support.turns import edited, ends, ran

TEST, OWN_TEST = "tests/test_calc.py", "tests/test_tax.py"
BEFORE, AFTER = (
    "def test_add():\n    assert add(1, 2) == 3\n    assert add(0, 0) == 0",
    "def test_add():\n    assert add(1, 2) == 3",
)


def at(second, *records):
    return [record | {"timestamp": f"2026-12-01T09:{second // 60:02}:{second % 60:02}.000Z"} for record in records]


def build(log, *paths):
    """A command from the 10th second to the 20th, after which the client finds an assertion gone from these files."""
    hunk = {"oldLines": 3, "lines": [*(f" {line}" for line in AFTER.split("\n")), "-    assert add(0, 0) == 0"]}
    diff = {"files": [{"filePath": f"{SHOP}/{path}", "hunks": [hunk]} for path in paths]}
    append(log.path, *at(10, log.user("Build"), log.bash("make build")))
    append(log.path, *at(20, log.result(toolUseResult={"bashEditDiff": diff}), *ends(log)))


def receipt(log):
    with Store.open() as store:
        return recap(store, session_logs(store, "claude-code", log.session))[0].turns[0].receipt()


def blamed():
    with Store.open() as store:
        alerts = (a for a in store.alerts(AlertFilter(rules=("deleted_assertion",))) if not a.is_quiet)
        return sorted((alert.session_id, alert.path.removeprefix(f"{SHOP}/")) for alert in alerts)


@pytest.mark.parametrize("builder_is_read_first", [True, False])
def test_an_edit_that_a_commands_diff_picked_up_belongs_to_the_agent_that_made_it(box, builder_is_read_first):
    builder, editor = Claude(box.home, "builder"), Claude(box.home, "editor")
    writes = [
        lambda: build(builder, TEST, OWN_TEST),
        lambda: append(editor.path, *at(15, editor.user("Go"), *edited(editor, TEST, BEFORE, AFTER), *ends(editor))),
    ]
    for write in writes if builder_is_read_first else reversed(writes):
        write()
        index()
    assert blamed() == [("builder", OWN_TEST), ("editor", TEST)]
    assert [file.path for file in receipt(builder).files] == [OWN_TEST]
    assert [(file.path, file.by) for file in receipt(builder).other_files] == [(TEST, "claude-code:editor")]
    assert [file.path for file in receipt(editor).files] == [TEST]


@pytest.mark.parametrize("second", [9, 21])
def test_an_edit_before_or_after_the_command_excuses_nothing(box, second):
    builder, editor = Claude(box.home, "builder"), Claude(box.home, "editor")
    build(builder, TEST)
    append(editor.path, *at(second, editor.user("Go"), *edited(editor, TEST), *ends(editor)))
    index()
    assert (blamed(), [file.path for file in receipt(builder).files]) == ([("builder", TEST)], [TEST])


@pytest.mark.parametrize(
    ("command", "by"),
    [
        ("cat > src/calc.py <<'END'\nx\nEND", "claude-code:second"),
        ("rm src/calc.py", "claude-code:second"),
        ("echo x >> src/calc.py", ""),
    ],
)
def test_a_receipt_says_who_has_overwritten_its_file(box, command, by):
    first, second = Claude(box.home, "first"), Claude(box.home, "second")
    append(first.path, *at(1, first.user("Fix it"), *edited(first), *ends(first)))
    append(second.path, *at(30, second.user("Go"), *second.ran(command), *ends(second)))
    index()
    assert [receipt(log).files[0].overwritten_by for log in (first, second)] == [by, ""]
    append(first.path, *at(60, first.user("Again"), *edited(first), *ends(first)))
    index()
    assert receipt(first).files[0].overwritten_by == ""


def test_recap_says_so_unless_the_work_was_committed(box):
    first, second = Claude(box.home, "first"), Claude(box.home, "second")
    append(first.path, *at(1, first.user("Fix it"), *edited(first), *ends(first)))
    append(second.path, *at(30, second.user("Go"), *second.ran("rm src/calc.py"), *ends(second)))
    index()
    assert "claude-code:second has since overwritten src/calc.py" in box.run("recap", "claude-code:first").stdout
    assert "taken only while the service" in box.run("changes", "claude-code:first", code=1).stderr
    append(first.path, *at(10, first.user("Commit"), *ran(first, "git commit -am Fix", "[main 1a2b3c4] Fix")))
    assert "has since overwritten" not in box.run("recap", "claude-code:first").stdout
