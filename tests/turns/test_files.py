"""A turn's files by its log alone, and whose a change is by its time."""

from math import inf

import pytest

from seance.events import RUN_COMMAND, WRITE_FILE, Outcome, Printed, Step, StepEnded
from seance.turns.authors import Actor, author_of
from seance.turns.files import Edit, Sign
from seance.turns.spans import Span, Spans
from tests.support.records import Claude
from tests.support.sandbox import append
from tests.support.turns import ends, ran, receipts


def files_after(box, records_of):
    log = Claude(box.home)
    append(log.path, log.user("Go"), *records_of(log), *ends(log))
    files = receipts("claude-code", log.path)[0].files
    return ", ".join(" ".join(filter(None, (file.change, file.old_path, file.path))) for file in files)


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["rm -rf legacy logo.png"], "deleted legacy, deleted logo.png"),
        (["cd src && git rm a.py"], "deleted src/a.py"),
        (["git mv a.py b.py", "mv b.py c.py"], "renamed a.py c.py"),
        (["mv a.py b.py", "mv b.py a.py"], "modified a.py"),
        (["mv a.py b.py", "rm b.py"], "deleted a.py"),
        (["mv a.py /tmp/a.py"], "deleted a.py"),
        (["cp logo.png icon.png"], "added icon.png"),
        (["cp a.py b.py", "rm b.py"], ""),
        (["cp a.py legacy/b.py", "rm -r legacy"], "deleted legacy"),
        (["git restore a.py", "git checkout HEAD~1 -- src"], "modified a.py, modified src"),
        (["black a.py && npx prettier --write b.ts"], "modified a.py, modified b.ts"),
        (["cd web && pnpm add dayjs", "uv remove six"], "modified web/package.json, modified pyproject.toml"),
        (["rm -rf node_modules dist a.log", "rm $FILE *.py", "cp a.py /tmp", "pytest > out"], ""),
        (["git restore --staged a.py", "git checkout main", "git checkout -b fix/calc.py"], ""),
        (["black --check a.py", "prettier a.ts", "ruff check a.py", "npm install", "npm i -g tsx"], ""),
    ],
)
def test_the_log_shows_what_a_command_plainly_names(box, commands, expected):
    assert files_after(box, lambda log: [record for one in commands for record in ran(log, one)]) == expected


def test_a_clients_own_plans_and_memory_are_left_out_but_not_its_settings(box):
    paths = [".claude/plans/fix.md", ".claude/projects/-home-dev-shop/memory/MEMORY.md", ".claude/settings.json"]

    def writes(log):
        for path in paths:
            yield from (log.call("Write", file_path=f"/home/dev/{path}", content="x"), log.result())

    assert files_after(box, writes) == "modified /home/dev/.claude/settings.json"


def command(text):
    return Step("1", RUN_COMMAND, command=text)


def times(spans):
    return [Span(span.began, span.ended) for span in spans.open_ended()]


DONE = StepEnded("1", Outcome.DONE)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([command("make"), DONE], [Span(110, 120)]),
        ([command("git status && ls | head"), DONE], []),
        ([Step("1", "WebFetch", "WebFetch"), DONE], []),
        ([Step("1", "mcp__db__migrate", "mcp__db__migrate"), DONE], [Span(110, 120)]),
        ([Step("1", WRITE_FILE, path="a.py"), DONE], []),
        ([command("make"), StepEnded("1", Outcome.NOT_RUN)], []),
        ([command("make watch &"), DONE], [Span(110, inf)]),
        (
            [command("make"), DONE._replace(printed=Printed("1", "", is_running=True)), Printed("1", "")],
            [Span(110, 130)],
        ),
        ([command("make")._replace(outcome=Outcome.DONE)], [Span(100, 110)]),
    ],
)
def test_when_a_call_could_have_written_any_file(events, expected):
    spans = Spans(100, logs_calls_late=False)
    for number, event in enumerate(events, 1):
        spans.take(event, 100 + 10 * number, 200)
    assert times(spans) == expected


def test_a_call_that_is_logged_late_may_have_run_at_any_time_and_one_that_waits_has_not_begun():
    late, waiting = Spans(100, logs_calls_late=True), Spans(100, logs_calls_late=False)
    for spans in (late, waiting):
        spans.take(command("make"), 150, 151)
    waiting.hold_until(190)
    for spans in (late, waiting):
        spans.take(DONE, 200, 201)
    assert (late.first_write, times(late)) == (101, [Span(100, 201)])
    assert (waiting.first_write, times(waiting)) == (190, [Span(190, 200)])


def names(ended):
    return [Edit("/p/a.py", ended - 1, ended, Sign.NAMED)]


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [
        ({"edits": names(50)}, {"spans": [Span(0, 99)]}, (True, "")),
        ({"edits": names(20)}, {}, (True, "someone else")),
        ({"edits": names(20)}, {"edits": names(50)}, (True, "them")),
        ({"spans": [Span(40, 60)]}, {}, (True, "")),
        ({"spans": [Span(40, 60)]}, {"edits": names(50)}, (False, "them")),
        ({"spans": [Span(40, 60)]}, {"edits": names(20)}, (True, "them")),
        ({"spans": [Span(40, 60)]}, {"spans": [Span(45, 55)]}, (True, "them")),
        ({"spans": [Span(40, 49.9)]}, {"spans": [Span(45, 55)]}, (False, "them")),
        ({"spans": [Span(10, 20), Span(60, 70)]}, {}, (False, "someone else")),
    ],
)
def test_whose_a_file_is_that_was_last_written_at_50(own, other, expected):
    assert author_of(["/p/a.py"], (50, 50), Actor("us", **own), [Actor("them", **other)]) == expected
