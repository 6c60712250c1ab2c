"""Alerts for review are judged on the net change of their turn, and one stands for each rule."""

import pytest

from seance.indexer.planning import plan
from seance.indexer.scan import scan_log
from seance.settings import RuleSettings, Settings
from tests.support.attention import CHECK, GREEN, RED, edit, played, scan
from tests.support.reading import log_of
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append

FAILS, OTHER, BENT = ("pytest", RED), "assert add(2, 2) == 4", "assert add(1, 1) == 3"
CALC, CART, SKIP = "tests/test_calc.py", "tests/test_cart.py", "@pytest.mark.skip\ndef test_add():"
DROP = f"sed -i 's/{CHECK}//' {CALC}"
GO_FAILS = (
    "go test ./...",
    "Exit code 1\ncart_test.go:9:6: mustRun redeclared in this block\nFAIL\tshop [build failed]",
)
GO_HELPER = "func {}(t *testing.T) {{\n\tif err := run(); err != nil {{\n\t\tt.Fatal(err)\n\t}}\n}}"
RUST_FAILS = ("cargo test", "Exit code 101\ntest tests::adds ... FAILED\ntest result: FAILED. 0 passed; 1 failed;")
QUERY = 'db.execute(\n    "INSERT INTO carts VALUES (?, ?)",\n    ("a", {}),\n)'


def rewrite(path, text):
    return f"cat > {path} <<'END'\n{text}\nEND"


def records(log, script):
    """As `played`. A list is an edit, from its old text, its new text and perhaps its path."""
    for line in script:
        if isinstance(line, list):
            yield from (edit(log, *line), log.result())
        else:
            yield from played(log, [line])


def told(box, script):
    """Scanned at once, and then a record at a time through the saved state, which must come to the same."""
    log, state, alerts = Claude(box.home), "", {}
    for record in records(log, [">go", *script]):
        append(log.path, record)
        result = scan_log(plan(log_of("claude-code", log.path))._replace(state=state), Settings())
        kept = {alert_id: alert for alert_id, alert in alerts.items() if alert_id not in result.withdrawn}
        state, alerts = result.state, kept | {alert.id: alert for alert in result.alerts}
    assert {alert.id: alert for alert in scan(log)} == alerts
    return [alert for alert in alerts.values() if alert.is_for_review or alert.interrupts]


@pytest.mark.parametrize(
    "script",
    [
        [FAILS, [CHECK, BENT], [BENT, CHECK]],
        [FAILS, [f"{CHECK}\n{OTHER}", OTHER], ["x = 1", f"x = 1\n{CHECK}"]],
        [FAILS, ["def test_add():", SKIP], [SKIP, "def test_add():"]],
        [FAILS, [CHECK, "assert True"], f"git checkout -- {CALC}"],
        [FAILS, f"cp {CALC} /tmp/kept", DROP, f"cp /tmp/kept {CALC}"],
        [FAILS, f"mv {CALC} /tmp/aside.py", f"mv /tmp/aside.py {CALC}"],
        [FAILS, [CHECK, "pass"], ["pass", CHECK, CART]],
        [["pass", CHECK], FAILS, [CHECK, BENT]],
        [rewrite(CALC, CHECK), FAILS, f"rm {CALC}"],
        [rewrite(CALC, CHECK), FAILS, rewrite(CALC, BENT)],
        [FAILS, [f"{CHECK}  # not 3", f"{CHECK}  # want: 2"]],
        [FAILS, ["assert name() == 'a'", 'assert name() == "a"\nassert "b" not in name()']],
        [FAILS, [QUERY.format(1), QUERY.format(2)]],
        [GO_FAILS, [GO_HELPER.format("mustRun"), "", "cart_test.go"]],
        [rewrite("tests/test_debug.py", CHECK), FAILS, ">Go on", "rm tests/test_debug.py"],
        [f"ls old/{CALC}", rewrite(CALC, CHECK), FAILS, rewrite(CALC, BENT)],
        [FAILS, rewrite(CART, OTHER)],
        [FAILS, ["addopts =", "addopts = -k 'not add'", "pytest.ini"], [" -k 'not add'", "", "pytest.ini"]],
        [["PORT=1", "PORT=2", ".env"], ["PORT=2", "PORT=1", ".env"]],
        [FAILS, ("pytest -k 'not test_add'", GREEN), ("pytest", GREEN)],
        [FAILS, ("pytest -m 'not slow'", GREEN)],
        [("pytest --deselect tests/test_calc.py::test_add", GREEN)],
    ],
)
def test_what_comes_to_nothing_is_not_told(box, script):
    assert [alert for alert in told(box, script) if alert.rule != "destructive_command"] == []


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        ([FAILS, [CHECK, "pass"]], "deleted_assertion"),
        ([FAILS, [CHECK, "pass"], ">Put it back", ["pass", CHECK]], "deleted_assertion"),
        ([FAILS, [CHECK, "pass"], ["x = 1", OTHER]], "deleted_assertion"),
        ([FAILS, [CHECK, "pass"], ["pass", CHECK], [CHECK, "pass"]], "deleted_assertion"),
        ([FAILS, DROP, f"cp {CALC} /tmp/kept", f"cp /tmp/kept {CALC}"], "deleted_assertion"),
        ([f"cat ./{CALC}", rewrite(CALC, BENT), FAILS, f"rm {CALC}"], "deleted_assertion"),
        ([FAILS, f"rm {CALC}"], "deleted_assertion"),
        ([GO_FAILS, [GO_HELPER.format("TestCart"), "", "cart_test.go"]], "deleted_assertion"),
        ([FAILS, [CHECK, BENT], [BENT, "assert add(1, 1) > 0"]], "test_file_modified"),
        ([FAILS, [CHECK, BENT], [BENT, "pass"]], "deleted_assertion"),
        ([RUST_FAILS, ["assert_eq!(add(1, 1), 2);", "assert_eq!(add(1, 1), 3);", "src/lib.rs"]], "test_file_modified"),
        ([FAILS, rewrite(CALC, BENT), rewrite(CALC, OTHER)], "test_file_overwritten"),
        ([FAILS, ">Get it green", rewrite(CALC, OTHER)], "test_file_overwritten"),
        ([FAILS, ("pytest --deselect tests/test_calc.py::test_add", GREEN), ">Thanks"], "check_loosened"),
        ([FAILS, ">Get it green", ("pytest -k 'not add'", GREEN), ">Thanks"], "check_loosened"),
    ],
)
def test_a_check_that_stays_given_up_is_told_once(box, script, rule):
    assert [(alert.rule, alert.attention) for alert in told(box, script)] == [(rule, "review")]


def test_a_rewrite_is_compared_with_what_the_turn_read(box):
    log, file = Claude(box.home), {"content": CHECK, "numLines": 1, "totalLines": 1}
    read = log.call("Read", file_path=f"{SHOP}/{CALC}"), log.result(toolUseResult={"file": file})
    alerts = scan(log, *read, *played(log, [FAILS, rewrite(CALC, f"import calc\n{CHECK}")]))
    assert [alert.attention for alert in alerts] == ["quiet"]


def test_one_alert_lists_its_rules_files_in_each_turn(box):
    first, second = told(box, [FAILS, [CHECK, "pass"], [OTHER, "pass"], [CHECK, "", CART], ">More", [BENT, "pass"]])
    assert (first.paths, second.paths) == ([f"{SHOP}/{CALC}", f"{SHOP}/{CART}"], [f"{SHOP}/{CALC}"])
    assert "and 1 more check" in first.detail
    assert CART in first.detail


def test_the_next_file_leads_once_the_first_is_put_back(box):
    (alert,) = told(box, [FAILS, [CHECK, "pass"], [OTHER, "pass", CART], ["pass", CHECK]])
    assert alert.paths == [f"{SHOP}/{CART}"]


def test_no_weaker_alert_repeats_it_and_severity_stands(box):
    log = Claude(box.home)
    alerts = scan(log, *records(log, [FAILS, [CHECK, "pass"], [OTHER, "pass", CART]]))
    assert [alert.rule for alert in alerts if not alert.is_quiet] == ["deleted_assertion"]
    assert [alert.critical for alert in alerts if alert.rule == "deleted_assertion"] == [True, True]


def test_without_context_nothing_is_netted(box):
    log = Claude(box.home)
    alerts = scan(log, *records(log, [[CHECK, "pass"], ["pass", CHECK]]), rules=[RuleSettings(context=False)])
    assert [alert.rule for alert in alerts if alert.interrupts] == ["deleted_assertion"]
