"""The worktrees of one repository are one project."""

import subprocess

import pytest

from seance.worktrees import Project, Worktree, checkout_of
from tests.support.records import Claude
from tests.support.sandbox import append


def git(folder, *arguments):
    settings = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com")
    variables = {"PATH": "/usr/bin:/bin", "HOME": str(folder)}
    subprocess.run(["git", *settings, *map(str, arguments)], cwd=folder, env=variables, check=True, capture_output=True)


@pytest.fixture
def worktree(box):
    git(box.project, "init")
    git(box.project, "commit", "--allow-empty", "-m", "Begin")
    git(box.project, "worktree", "add", box.root / "fix")
    return box.root / "fix"


def test_every_command_finds_a_worktrees_session_also_once_it_is_removed(box, worktree):
    for number, folder in enumerate((box.project, worktree, box.root / "fixture")):
        log = Claude(box.home, f"session-{number}", folder)
        append(log.path, log.user("tidy up"), *log.ran("git reset --hard"))

    def found(project, *command):
        return {line["cwd"] for line in box.lines(*command, "--project", project)}

    both = {str(box.project), str(worktree)}
    assert found(worktree, "watch", "--once") == both
    git(box.project, "worktree", "remove", worktree)
    assert found(".", "recap") == found(".", "alerts") == found(".", "search", "tidy") == both
    assert found(worktree, "recap") == both


def test_a_subfolder_stands_for_the_same_one_in_a_worktree_that_is_added_later(box, worktree):
    project = Project.at(f"{worktree}/src")
    assert project.folders == (f"{worktree}/src",)  # It does not exist yet, so its repository is unknown.
    (worktree / "src").mkdir()
    project = Project.at(f"{worktree}/src")
    git(box.project, "worktree", "add", later := box.root / "later")
    (later / "src").mkdir()
    folders = (box.project / "src/a", later / "src", box.project, later)
    assert [project.holds(str(folder)) for folder in folders] == [True, True, False, False]


def test_a_removed_worktrees_folder_that_another_repository_has_taken_is_not_ours(box, worktree):
    remembered = [checkout_of(str(worktree))]
    git(box.project, "worktree", "remove", worktree)
    assert Project.at(str(box.project), remembered).holds(str(worktree))
    git(box.root, "init", worktree)
    assert not Project.at(str(box.project), remembered).holds(str(worktree))


def test_a_bare_repositorys_worktrees_are_one_project_but_its_parent_folder_is_none(box, worktree):
    git(box.root, "clone", "--bare", box.project, "bare.git")
    for name in ("a", "b"):
        git(box.root / "bare.git", "worktree", "add", box.root / name)
    assert Project.at(str(box.root / "a")).folders == (str(box.root / "a"), str(box.root / "b"))


@pytest.mark.parametrize("content", [b"", b"\n", b"gitdir: \0"])
def test_a_damaged_git_file_names_no_repository(tmp_path, content):
    (tmp_path / ".git").write_bytes(content)
    assert checkout_of(str(tmp_path)) == Worktree()
