import os
import shutil
import stat
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from seance.checkouts.blobs import object_path, read_blobs
from seance.checkouts.changes import changes_between
from seance.checkouts.checkout import Checkout, GitError
from seance.checkouts.pruning import delete_content, expired, is_pruning_due, size_on_disk
from seance.checkouts.safe_git import objects_folder, snapshots_folder
from seance.checkouts.snapshots import Snapshot, Why
from seance.reports.masked_diff import masked_diff
from seance.settings import SnapshotSettings
from tests.support.repository import Repository

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def repo(box):
    return Repository(box.project, {"a.py": LINES, "src/b.py": "b\n", ".gitignore": "data/\n*.log\n"})


def summary(before, after):
    return {change.path: change.left_out or change.change for change in changes_between(before, after)}


def read(snapshot, entry):
    with snapshot.checkout.opened() as git:
        return read_blobs(git, [entry])[entry]


def content(snapshot, path):
    return read(snapshot, snapshot.files[path])


def diff(before, after):
    return "".join(f"{line.text}\n" for line in masked_diff(after.checkout, changes_between(before, after)))


def stamps(folder):
    return {path: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in Path(folder).rglob("*")}


def test_only_what_differs_from_the_commit_is_stored_and_only_for_its_owner(repo):
    assert (repo.snapshot().files, size_on_disk()) == ({}, 0)
    snapshot = repo.write({"a.py": "new\n", "src/b.py": None, "notes/n.md": "mine\n"}).snapshot()
    assert {path: bool(entry) for path, entry in snapshot.files.items()} == {
        "a.py": True,
        "src/b.py": False,
        "notes/n.md": True,
    }
    assert (snapshot.commit, snapshot.branch) == (repo.git("rev-parse", "HEAD").strip(), "main")
    assert len([path for path in Path(objects_folder()).rglob("*") if path.is_file()]) == 2
    assert not [path for path in Path(snapshots_folder()).rglob("*") if path.stat().st_mode & 0o077]
    assert content(snapshot, "a.py") == b"new\n"


def test_each_kind_of_change_is_told_with_its_lines(repo):
    before = repo.write({"notes.md": "one\ntwo\n", "run": "x\n"}).snapshot()
    repo.write({"a.py": None, "moved.py": LINES + "more\n", "src/b.py": "c\nd\n", "notes.md": None, "bin": "\0\1"})
    (repo.root / "run").chmod(0o700)
    (repo.root / "link").symlink_to("/etc/passwd")
    after = repo.snapshot()
    assert [(c.path, c.change, c.old_path, c.added, c.removed) for c in changes_between(before, after)] == [
        ("bin", "added", "", 0, 0),
        ("link", "added", "", 1, 0),
        ("moved.py", "renamed", "a.py", 1, 0),
        ("notes.md", "deleted", "", 0, 2),
        ("run", "modified", "", 0, 0),
        ("src/b.py", "modified", "", 2, 1),
    ]
    assert (content(after, "link"), after.files["run"].permissions) == (b"/etc/passwd", 0o700)
    assert diff(before, after).endswith("-b\n+c\n+d\n")
    assert "rename from a.py" in diff(before, after)
    assert {path.parent.name + path.name for path in Path(objects_folder()).glob("*/*")} == before.blobs | after.blobs


def test_a_commit_changes_no_file_but_what_it_holds_beyond_the_first_snapshot_does(repo):
    before = repo.write({"a.py": "mine\n", ".env": "A=1\n"}).snapshot()
    assert summary(before, repo.commit().snapshot()) == {}
    assert summary(before, repo.write({"src/b.py": "c\n", "new.py": "n\n"}).commit().snapshot()) == {
        "new.py": "added",
        "src/b.py": "modified",
    }


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_a_repository_with_no_commit_and_any_file_name(box, options):
    repo = Repository(box.project / 'a:b\\"c', None, *options)
    names = ["caf\udce9", "new\nline", "-x", ":(glob)*", 'q"uote\t']
    before = repo.write(dict.fromkeys(names, "one\n")).snapshot()
    assert Snapshot.from_text(before.to_text()) == before
    after = repo.write({name: f"two {index}\n" for index, name in enumerate(names)}).commit().snapshot()
    assert summary(before, after) == dict.fromkeys(names, "modified")
    assert "+two 3" in diff(before, after)


def test_nothing_that_the_project_configures_is_run_and_nothing_in_it_is_written(repo, box):
    trap = box.home / "trap"
    trap.write_text(f"#!/bin/sh\ntouch {box.home}/sprung\ncat\n")
    trap.chmod(0o755)
    inner = Repository(repo.root / "inner", {"i": "i\n"})
    repo.write({".gitattributes": "*.txt filter=x\n*.py diff=x\n", "f.txt": "f\n"}).commit()
    repo.git("update-index", "--split-index")
    for hook in ("post-index-change", "reference-transaction"):
        shutil.copy(trap, repo.root / ".git/hooks" / hook)
    for key in (
        "core.fsmonitor",
        "core.pager",
        "filter.x.clean",
        "filter.x.smudge",
        "diff.x.textconv",
        "diff.external",
    ):
        for repository in (repo, inner):
            repository.git("config", key, trap)
    (repo.root / ".git/index.lock").touch()
    before = repo.snapshot()
    repo.write({"a.py": "b\n", "f.txt": "g\n", "inner/i": "j\n"})  # The project has the blob of "b" already.
    untouched = stamps(repo.root)
    after = repo.snapshot()
    assert summary(before, after) == {"a.py": "modified", "f.txt": Why.FILTERED}
    assert "+b" in diff(before, after)
    assert stamps(repo.root) == untouched
    assert not (box.home / "sprung").exists()
    repo.git("status")
    assert (box.home / "sprung").exists()


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_no_mark_setting_or_attribute_hides_a_change(repo, mark):
    repo.write({".gitattributes": "* -diff\n"}).commit()
    repo.git("config", "status.showUntrackedFiles", "no")
    before = repo.snapshot()
    repo.git("config", "core.ignorestat", "true")
    repo.git("update-index", mark, "a.py")
    after = repo.write({"a.py": "hidden\n", "new": "n\n"}).snapshot()
    assert summary(before, after) == {"a.py": "modified", "new": "added"}
    assert "+hidden" in diff(before, after)


def test_a_sparse_checkout_has_deleted_nothing(repo):
    repo.git("sparse-checkout", "set", "--sparse-index", "docs")
    assert not (repo.root / "src").exists()
    assert repo.snapshot().files == {}


def test_a_file_that_git_converts_has_the_bytes_that_it_had_on_disk(repo):
    repo.write({".gitattributes": "*.bat eol=crlf\n", "x.bat": "a\r\nb\r\n"}).commit()
    before = repo.snapshot()
    (change,) = changes_between(before, repo.write({"x.bat": "a\r\nc\r\n"}).snapshot())
    assert (change.added, change.removed, read(before, change.before)) == (1, 1, b"a\r\nb\r\n")


def test_what_is_left_out_is_never_stored_but_its_change_is_known(repo, box):
    (box.home / ".config/git").mkdir(parents=True)
    (box.home / ".config/git/ignore").write_text("*.mine\n.env\n")
    Repository(repo.root / "empty")  # `git add` fails on a repository that has no commit.
    repo.write({"data/x": "x", "a.log": "l", "x.mine": "m", ".env": "A=1", "id_rsa": "k", "big": "b" * 2000})
    before = repo.snapshot(max_file_mb=0.001)
    assert {path: left_out.why for path, left_out in before.left_out.items()} == {
        **dict.fromkeys(("data/", "a.log", "x.mine"), Why.IGNORED),
        ".env": Why.SECRET,
        "id_rsa": Why.SECRET,
        "big": Why.TOO_LARGE,
        "empty/": Why.NESTED,
    }
    shutil.rmtree(repo.root / "data")
    after = repo.write({".env": "A=12", "b.log": "l", "big": None}).snapshot(max_file_mb=0.001)
    assert [(change.path, change.change) for change in changes_between(before, after)] == [
        *((".env", "modified"), ("big", "deleted"), ("data/", "deleted"))
    ]
    assert (size_on_disk(), diff(before, after)) == (0, "")


def test_a_file_that_ceases_to_be_ignored_was_not_added_and_one_that_becomes_so_was_not_deleted(repo):
    before = repo.write({"data/x": "x\n", "a.log": "l\n", "notes/n": "n\n"}).snapshot()
    after = repo.write({".gitignore": "notes/\n"}).snapshot()
    assert summary(before, after) == {".gitignore": "modified"}


def test_a_folder_of_many_small_files_is_left_out_and_the_rest_is_kept(repo):
    repo.write({**{f"src/modules/{n}/x.js": str(n) for n in range(30)}, "src/b.py": "c\n", "notes/n": "n\n"})
    snapshot = repo.snapshot(max_snapshot_mb=0.05)
    assert (set(snapshot.files), snapshot.leaves_out("src/modules/7/x.js").why) == (
        {"src/b.py", "notes/n"},
        Why.TOO_LARGE,
    )


@pytest.mark.parametrize(
    ("limits", "cause"), [({"max_snapshot_mb": 0.001}, "differs from its commit"), ({"min_free_mb": 1e9}, "MB free")]
)
def test_past_a_limit_there_is_no_snapshot(repo, limits, cause):
    with pytest.raises(GitError, match=cause):
        repo.write({"a.py": "x\n"}).snapshot(**limits)
    assert size_on_disk() == 0


def test_a_damaged_repository_gives_no_snapshot(repo):
    (repo.root / ".git/index").write_text("not an index")
    with pytest.raises(GitError, match="could not read"):
        repo.snapshot()


def test_a_link_in_place_of_a_folder_is_not_followed_and_a_pipe_is_not_read(repo, box):
    (box.home / "b.py").write_text("outside\n")
    before = repo.snapshot()
    shutil.rmtree(repo.root / "src")
    (repo.root / "src").symlink_to(box.home)
    repo.write({"a.py": None})
    os.mkfifo(repo.root / "a.py")
    after = repo.snapshot()
    assert summary(before, after) == {"src": "added", "src/b.py": "deleted", "a.py": Why.UNREADABLE}
    assert stat.S_ISLNK(after.files["src"].mode)


def test_a_conflict_and_a_second_worktree(repo, box):
    repo.git("worktree", "add", "-qb", "other", box.home / "other")
    other = Repository(box.home / "other", {"src/b.py": "theirs\n"})
    before = repo.write({"src/b.py": "ours\n"}).commit().snapshot()
    repo.git("merge", "other", check=False)
    assert summary(before, repo.snapshot()) == {"src/b.py": "modified"}
    assert (other.snapshot().branch, other.snapshot().files) == ("other", {})
    assert other.checkout.common_dir == repo.checkout.common_dir


def test_the_home_folder_and_a_folder_outside_git_are_no_checkouts(box):
    (box.home / "loose").mkdir()
    assert Checkout.holding(str(box.home / "loose")) is None
    Repository(box.home)
    assert Checkout.holding(str(box.home / "loose")) is None


def test_uncommitted_files_outlive_their_repository(repo):
    snapshot = repo.write({"a.py": "mine\n"}).snapshot()
    shutil.rmtree(repo.root)
    assert content(snapshot, "a.py") == b"mine\n"
    with pytest.raises(GitError):
        read(snapshot, snapshot.committed["a.py"])


def test_the_oldest_go_first_and_shared_content_stays(repo):
    repo.write({"shared": "s\n"})
    first, second, third = (repo.write({"a.py": os.urandom(50_000).hex()}).snapshot() for _ in range(3))
    assert is_pruning_due()
    assert expired([first, second, third], SnapshotSettings(max_total_mb=0.16)) == [first]
    assert expired([aged := replace(second, began=time.time() - 15 * 86400), third], SnapshotSettings()) == [aged]
    assert expired([third], SnapshotSettings(exclude=(str(repo.root),))) == [third]
    delete_content([first], [third])
    assert [os.path.exists(object_path(s.files["a.py"].blob)) for s in (first, second, third)] == [False, True, True]
    assert (content(third, "shared"), is_pruning_due()) == (b"s\n", False)
    os.utime(object_path(second.files["a.py"].blob), (0, 0))  # No row names it, as after a kill.
    delete_content([], [third])
    assert not os.path.exists(object_path(second.files["a.py"].blob))


def test_pruning_spares_content_that_a_snapshot_under_way_shares_with_an_expired_one(repo):
    expiring = replace(repo.write({"notes": "mine\n"}).snapshot(), ended=time.time() - 15 * 86400)
    unstored = repo.snapshot()
    delete_content([expiring], [])
    assert content(unstored, "notes") == b"mine\n"


def test_long_lists_of_the_same_files_count_towards_the_total(repo):
    first = repo.write({f"{'long' * 50}{number}": "same" for number in range(100)}).snapshot()
    assert expired([first, repo.snapshot()], SnapshotSettings(max_total_mb=0.05)) == [first]


def test_a_file_that_is_ignored_only_later_stays_private_and_goes_with_its_snapshot(repo):
    early = repo.write({"local.conf": "private\n"}).snapshot()
    late = repo.write({".gitignore": "local.conf\n"}).snapshot()
    assert "local.conf" not in late.files
    delete_content([early], [late])
    assert not os.path.exists(object_path(early.files["local.conf"].blob))


def test_a_committed_secret_can_come_back_but_is_never_shown(repo):
    before = repo.write({".env": "A=1\n"}).commit().snapshot()
    after = repo.write({".env": None}).snapshot()
    (change,) = changes_between(before, after)
    assert (change.left_out, read(before, change.before), diff(before, after)) == (None, b"A=1\n", "")
