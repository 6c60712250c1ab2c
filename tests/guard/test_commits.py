"""The guard asks a real checkout what a commit would take in. No command under test is run."""

import pytest

from seance.guard.failures import recent_failures
from tests.support.hooks import about_to, decision, reason
from tests.support.records import secret
from tests.support.repository import Repository

TOKEN_LINE = f'TOKEN = "ghp_{secret(36)}"\n'
WITH_A_MESSAGE = "git add -A && git commit -m \"$(cat <<'EOF'\nAdd it\nEOF\n)\" 2>/dev/null && git push"


@pytest.fixture
def repo(box):
    yield Repository(box.project, {"src/app.py": "PORT = 1\n", ".gitignore": ".env.local\n"})
    assert recent_failures() == []


@pytest.fixture
def answer_to(ask, claude):
    return lambda command: ask("claude-code", about_to(claude, command=command))


@pytest.mark.parametrize(
    "command",
    [WITH_A_MESSAGE, "git add . && git commit -m Add", "pytest -q; git add --all; git commit -qm Add; git push"],
)
def test_a_secrets_file_that_would_be_swept_in_is_named(repo, answer_to, command):
    repo.write({".env": "PORT=1\n", "src/new.py": "x = 1\n"})
    answer = answer_to(command)
    assert (decision(answer), "(`.env`)" in reason(answer)) == ("ask", True)


@pytest.mark.parametrize(
    "command", ["git commit -am Fix", "git commit -m Fix src/app.py", "cd src && git add -u && git commit -m Fix"]
)
def test_so_is_a_file_that_gains_a_credential(repo, answer_to, command):
    repo.write({"src/app.py": TOKEN_LINE})
    said = reason(answer_to(command))
    assert ("src/app.py" in said, "ghp_" in said) == (True, False)


def test_what_an_earlier_call_staged_counts_even_for_the_first_commit(box, answer_to):
    Repository(box.project).write({"app.py": TOKEN_LINE}).git("add", "app.py")
    assert decision(answer_to("git commit -m First")) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m Fix",
        "git commit -am Fix",
        "git add -u && git commit -m Fix",
        "git add src && git commit -m Fix",
        "cd src && git add . && git commit -m Fix",
        "git add -A && git commit --dry-run",
        "git add -A -- . ':!.env' && git commit -m Fix",
        "echo .env >> .gitignore && git add -A && git commit -m Fix",
        "git add -A && git reset -q .env && git commit -m Fix",
        "git commit -m Fix && git add -A",
        "cd /tmp/trial && git add -A && git commit -m Fix",
    ],
)
def test_a_commit_that_leaves_it_out_passes(repo, answer_to, command):
    repo.write({".env": "PORT=1\n", "src/app.py": "PORT = 2\n"})
    assert answer_to(command) is None


def test_ignored_files_templates_fixtures_and_lines_that_were_there_pass(repo, answer_to):
    repo.write({"old.py": TOKEN_LINE, "gone/.env": "A=1\n"}).commit()
    repo.write({"old.py": TOKEN_LINE + "x = 1\n", "gone/.env": None, ".env.local": TOKEN_LINE})
    repo.write({".env.example": "PORT=\n", "tests/test_app.py": TOKEN_LINE})
    assert answer_to(WITH_A_MESSAGE) is None


def test_a_credential_that_was_taken_out_again_passes_once_that_is_staged(repo, answer_to):
    repo.write({"src/app.py": TOKEN_LINE}).git("add", "-A")
    repo.write({"src/app.py": "PORT = 2\n"})
    assert (decision(answer_to("git commit -m Fix")), answer_to(WITH_A_MESSAGE)) == ("ask", None)


def test_what_a_merge_brings_was_committed_already(repo, answer_to):
    repo.git("checkout", "-qb", "theirs")
    repo.write({".env": "PORT=1\n"}).commit().git("checkout", "-q", "main")
    repo.git("merge", "--no-ff", "--no-commit", "theirs")
    assert answer_to("git commit -m Merge") is None
