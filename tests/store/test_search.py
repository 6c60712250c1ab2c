"""Finding sessions by their words and files."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seance.agents import CLIENT_IDS, get_client
from seance.indexer.catch_up import catch_up
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store import Store
from seance.store.browsing import Span
from seance.store.search import SessionQuery, search
from tests.support.records import SHOP, THREAD, Claude, Codebuff, Codex
from tests.support.samples import conversations
from tests.support.sandbox import append


@pytest.fixture
def find(box):
    """Gives each session that is found, best first, with its passage."""

    def find(text="", **filters):
        catch_up(store, Discovery(Home.current(), {}).logs(), Settings(), pytest.fail)
        hits = search(store, SessionQuery(text, **filters), Span(0, 50)).items
        return [(hit.session.session_id, "".join(hit.passage.pieces if hit.passage else ())) for hit in hits]

    with closing(Store.in_memory()) as store:
        yield find


def talk(box, session, *prompts, **extra):
    log = Claude(box.home, session)
    append(log.path, *(log.user(prompt, **extra) for prompt in prompts))
    return log


def write(box, session, cwd, name):
    log = Claude(box.home, session, cwd)
    append(log.path, log.user("go"), log.call("Write", file_path=f"{cwd}/{name}", content="x"), log.result())


@pytest.mark.parametrize("client", [client for client in CLIENT_IDS if not get_client(client).shares_logs_with])
def test_every_clients_prompts_replies_and_commands_are_found(box, find, client):
    path, records = conversations(box.home)[client]
    append(path, *records)
    for words, passage in {"TIDY": "tidy up", "tidied": "Tidied.", "rm -rf": "rm -rf src"}.items():
        assert [found for _, found in find(words, agent=client)] == [passage]
    assert find("injected") == []


def test_freebuff_is_told_from_codebuff(box, find):
    log = Codebuff(box.home)
    append(log.path, log.prompt("base2-free"), log.step(prompt="tidy up"))
    assert (len(find("tidy", agent="freebuff")), len(find("tidy", agent="codebuff"))) == (1, 0)


def test_words_in_a_row_beat_words_in_one_step_which_beat_words_apart(box, find):
    talk(box, "row", "the rate limit", timestamp="2026-01-01T00:00:00Z")
    talk(box, "step", "limit the rate", timestamp="2026-02-01T00:00:00Z")
    talk(box, "apart", "a limit", "a rate", timestamp="2026-03-01T00:00:00Z")
    talk(box, "half", "a rate")
    assert find("rate limit") == [("row", "the rate limit"), ("step", "limit the rate"), ("apart", "a limit")]
    assert [session for session, _ in find("rate")] == ["half", "apart", "step", "row"]


def test_a_title_beats_a_prompt_which_beats_a_reply(box, find):
    titled, replied = talk(box, "a-title", "go"), talk(box, "c-reply", "go")
    append(titled.path, {"type": "custom-title", "customTitle": "Refunds", "sessionId": "a-title"})
    append(replied.path, replied.says("One refund."))
    talk(box, "b-prompt", "fix the refund")
    assert find("refund") == [("a-title", "Refunds"), ("b-prompt", "fix the refund"), ("c-reply", "One refund.")]


SAID = 'Don\'t put "foo_bar" AND NOT col:x NEAR calc.py in the café. 修复calc的舍入错误。テストを直す 버그를 done🤖'


@pytest.mark.parametrize(
    "words",
    [
        *("don't", '"foo_bar', "AND", "NOT", "col:x", "NEAR(", "calc.py", "-calc", "^put", "calc*", "cafe", "CAFÉ"),
        *(
            "舍入",
            "错",
            "修复calc",
            "テスト",
            "버그",
            "done",
            "put ... ()",
            "put\0calc",
            "put \udcff",
            "put " * 50_000,
        ),
    ],
    ids=lambda words: ascii(words[:20]),
)
def test_words_are_never_syntax(box, find, words):
    talk(box, "one", SAID)
    talk(box, "other", "something else")
    ((session, passage),) = find(words)
    assert session == "one"
    assert passage.strip("…") in SAID


@pytest.mark.parametrize(
    "words", ["*", '""', "cal*", "put OR absent", "py.calc", "入舍", "text:put", "a." * 50_000], ids=len
)
def test_what_would_match_as_syntax_finds_nothing(box, find, words):
    talk(box, "one", SAID)
    assert find(words) == []


@settings(max_examples=40)
@given(text=st.text(st.sampled_from('"*():^-+{}, \0') | st.characters()), is_filter=st.booleans())
def test_no_text_is_an_error(find, text, is_filter):
    assert find(text, is_filter=is_filter) == find(file=text) == []


def test_a_filter_also_takes_an_unfinished_word_and_a_folder(box, find):
    talk(box, "one", "fix the refund")
    assert find("fix refu") == find("dev/sh") == []
    assert find("fix refu", is_filter=True) == [("one", "fix the refund")]
    assert find("dev/sh", is_filter=True) == [("one", "")]


def test_a_file_is_found_by_any_of_its_names(box, find):
    write(box, "here", box.project, "src/calc.py")
    write(box, "there", SHOP, "src/calc.py")
    write(box, "similar", SHOP, "src/test_calc.py")
    talk(box, "mentioned", "look at src/calc.py")
    both = [("here", "src/calc.py"), ("there", "src/calc.py")]
    assert find(file="src/calc.py") == sorted(find(file="calc.py")) == both
    assert find(file="./src/calc.py") == find(file="~/shop/src/calc.py") == find(file="../shop/src/calc.py") == both[:1]
    assert find(file=f"{SHOP}/src/calc.py") == both[1:]
    assert find(file="rc/calc.py") == find("look", file="calc.py") == []
    assert find("go", file="test_calc.py") == [("similar", "go")]


def test_what_a_subagent_did_is_its_parents(box, find):
    parent, child = Codex(box.home), Codex(box.home, THREAD.replace("c0de", "c1de"))
    source = {"subagent": {"thread_spawn": {"parent_thread_id": THREAD}}}
    append(parent.path, parent.meta(), parent.message("user", "delegate"))
    append(child.path, child.meta(source=source), child.message("user", "work"), *child.ran("make widgets"))
    assert find("widgets") == [(THREAD, "make widgets")]
    assert [session for session, _ in find("delegate widgets") + find()] == [THREAD, THREAD]


def test_an_earlier_releases_sessions_are_listed_though_their_logs_have_gone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "alerts.db")) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
        (stored,) = database.execute("SELECT DISTINCT session_id, cwd FROM logs")
    with Store(str(tmp_path / "alerts.db")) as store:
        (hit,) = search(store, SessionQuery(), Span(0, 50)).items
    assert (hit.session.session_id, hit.session.cwd) == stored


def test_the_command_filters_and_outlasts_the_logs(box):
    talk(box, "6e19a2f1-0000-4000-8000-000000000001", "push --force", timestamp="2026-01-01T00:00:00Z")
    talk(box, "6e19a2f1-0000-4000-8000-000000000002", "other")
    codex = Codex(box.home, cwd=box.project)
    append(codex.path, codex.meta(), codex.message("user", "do not force a push"))
    (hit,) = box.lines("search", "push", "--project", ".")
    assert (hit["pin"], hit["cwd"], hit["snippet"]) == (f"codex:{THREAD}", str(box.project), "do not force a push")
    shutil.rmtree(box.home / ".claude")
    lines = box.run("search", "push", "--force").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["claude-code:6e19a2f1-0000-4000-8000-000000000001", "codex:0000c0de"]
    assert lines[0].endswith("push --force")
    assert box.run("search", "push", "--since", "2026-06-01", "--agent", "claude-code").stdout.startswith("No session")
