"""Putting a checkout back, on real repositories."""

import os
import random
import resource
import shutil
import signal
import stat
from pathlib import Path

import pytest

from seance.checkouts import on_disk
from seance.checkouts.blobs import blob_id, object_path
from seance.checkouts.changes import changes_between
from seance.checkouts.restoring import CHANGED_SINCE, carry_out, plan_undo
from seance.checkouts.snapshots import take
from seance.errors import UserError
from seance.settings import SnapshotSettings
from tests.support.repository import Repository

NAMES = ["a", "b", "src", "-rf", "with space", "new\nline", "é", os.fsdecode(b"\xff"), "*", ":(top)", '"\\']


@pytest.fixture
def repo(box):
    return Repository(box.project, {"src/calc.py": "one\n", "README": "read\n", ".gitignore": "data/\n"})


@pytest.fixture(params=["022", "002", "077"])
def umask(request):
    usual = os.umask(int(request.param, 8))
    yield
    os.umask(usual)


def tree(root, with_folders=True):
    """Each path's kind, permissions and bytes, read without the code under test."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in folders + files):
            if path.is_symlink():
                found[str(path.relative_to(root))] = os.readlink(path)
            elif path.is_file():
                found[str(path.relative_to(root))] = (stat.S_IMODE(path.stat().st_mode), path.read_bytes())
            elif with_folders:
                found[str(path.relative_to(root))] = None
    return found


def undo(before, after, kept=None):
    """Returns what was skipped. `kept` gets the two snapshots that reverse it."""
    plan = plan_undo(before, changes_between(before, after))
    return plan.skipped | carry_out(plan, lambda *pair: kept is None or kept.extend(pair))


def clear(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def free_path(chance, root):
    """A random path, with whatever stood in its way deleted. Files and folders share their names."""
    *folders, name = chance.choices(NAMES[: chance.choice([3, len(NAMES)])], k=chance.randint(1, 3))
    for folder in folders:
        if (root := root / folder).is_symlink() or not root.is_dir():
            clear(root)
            root.mkdir()
    clear(root / name)
    return root / name


def change_at_random(chance, root, times):
    for _ in range(times):
        paths = sorted(root / name for name in tree(root))
        files = [path for path in paths if path.is_file() and not path.is_symlink()]
        act = chance.choice(["write", "write", "link", "append", "chmod", "delete", "move"]) if files else "write"
        if act == "write":
            free_path(chance, root).write_bytes(chance.choice([b"", b"a\r\nb", chance.randbytes(40), b"line\n" * 9]))
        elif act == "link":
            free_path(chance, root).symlink_to(chance.choice(["..", "../outside", "a", "nowhere"]))
        elif act == "append":
            with chance.choice(files).open("ab") as file:
                file.write(b"more\n")
        elif act == "chmod":
            mode = (path := chance.choice(files)).stat().st_mode
            path.chmod(mode ^ (mode & 0o444) >> 2)
        elif act == "delete":
            clear(chance.choice(paths))
        else:
            aside = chance.choice(paths).rename(root.parent / "aside")
            aside.rename(free_path(chance, root))


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 100)) // 8))
def test_random_changes_are_undone_to_the_byte_and_so_is_the_undo(box, umask, seed):
    chance, repo = random.Random(seed), Repository(box.project, {"first": "1"})
    (outside := box.home / "outside").mkdir()
    change_at_random(chance, repo.root, 12)
    repo.write({"second": "2"}).commit()
    change_at_random(chance, repo.root, 6)
    was, before = tree(repo.root, with_folders=False), repo.snapshot()
    change_at_random(chance, repo.root, 10)
    if seed % 3 == 0:
        repo.write({"third": "3"}).commit()
    became, after, kept = tree(repo.root, with_folders=False), repo.snapshot(), []
    git_files = tree(repo.root / ".git")
    assert (undo(before, after, kept), tree(repo.root, with_folders=False)) == ({}, was)
    assert (undo(*kept), tree(repo.root, with_folders=False)) == ({}, became)
    assert (tree(repo.root / ".git"), tree(outside)) == (git_files, {})


def test_folders_that_came_with_the_changes_go_and_those_that_were_there_stay(repo):
    for name in ("empty", "target"):
        (repo.root / name).mkdir()
    was, before = tree(repo.root), repo.snapshot()
    repo.write({"made/deep/new": "x", "empty/new": "y"})
    (repo.root / "src").rename(repo.root / "target/lib")
    assert (undo(before, repo.snapshot()), tree(repo.root)) == ({}, was)


def test_a_private_file_comes_back_private(umask, repo):
    repo.write({"notes": "mine"})
    for name in ("notes", "README"):
        (repo.root / name).chmod(0o600)
    was, before = tree(repo.root), repo.snapshot()
    repo.write({"notes": None, "README": "rewritten"})
    (repo.root / "src/calc.py").chmod(0o777)
    assert (undo(before, repo.snapshot()), tree(repo.root)) == ({}, was)


def test_a_file_that_was_made_private_since_is_not_laid_open(repo):
    before = repo.snapshot()
    after = repo.write({"README": "committed"}).commit().write({"src/calc.py": "two\n"}).snapshot()
    for name in ("README", "src/calc.py"):
        (repo.root / name).chmod(0o600)
    assert undo(before, after) == {"src/calc.py": CHANGED_SINCE}
    assert [tree(repo.root)[name] for name in ("README", "src/calc.py")] == [(0o600, b"read\n"), (0o600, b"two\n")]


def test_the_way_back_copies_a_secrets_file_only_if_the_repository_has_lost_it(repo):
    before, kept = repo.snapshot(), []
    after = repo.write({".env": "A=1", "id_rsa": "key"}).commit().snapshot()
    plan, lost = plan_undo(before, changes_between(before, after)), blob_id(b"key")
    (repo.root / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert carry_out(plan, lambda *pair: kept.extend(pair)) == {}
    assert [os.path.exists(object_path(blob_id(text))) for text in (b"A=1", b"key")] == [False, True]
    assert (undo(*kept), (repo.root / ".env").read_text(), (repo.root / "id_rsa").read_text()) == ({}, "A=1", "key")


def test_a_change_of_permissions_alone_is_undone_and_reversed(repo):
    (notes := repo.write({"notes": "mine"}).root / "notes").chmod(0o600)
    before, kept = repo.snapshot(), []
    notes.chmod(0o666)
    after = repo.snapshot()
    assert (undo(before, after, kept), tree(repo.root)["notes"][0]) == ({}, 0o600)
    assert plan_undo(before, changes_between(before, after)).already_back == ["notes"]
    assert (undo(*kept), tree(repo.root)["notes"][0]) == ({}, 0o666)


@pytest.mark.parametrize("is_begun_anew", [False, True])
def test_uncommitted_work_comes_back_after_the_repository_is_deleted_and_nothing_else_goes(repo, is_begun_anew):
    before = repo.write({"src/calc.py": "mine\n", "notes": "mine too"}).snapshot()
    was = tree(repo.root)
    for name in (".git", "src", "notes"):
        clear(repo.root / name)
    if is_begun_anew:
        Repository(repo.root, {"README": "read\n"})
    after = take(before.checkout, SnapshotSettings(min_free_mb=0))
    assert (undo(before, after), tree(repo.root)) == (
        {".git/": "no snapshot holds it (commits and committed files)"},
        was,
    )


def test_what_has_changed_since_is_skipped_and_nothing_else_is_touched(repo):
    before = repo.snapshot()
    after = repo.write({"src/calc.py": "two\n", "README": None, "made": "x", "also": "y", "late": "z"}).snapshot()
    repo.write({"src/calc.py": "mine\n", "README": "mine", "made": "mine", "unrelated": "mine"})
    plan = plan_undo(before, changes_between(before, after))
    repo.write({"late": "typed while the question stood"})
    was = tree(repo.root)
    assert plan.skipped == dict.fromkeys(["README", "made", "src/calc.py"], CHANGED_SINCE)
    assert carry_out(plan, lambda *_: None) == {"late": CHANGED_SINCE}
    assert tree(repo.root) == {path: file for path, file in was.items() if path != "also"}


def test_absence_from_a_snapshot_is_no_reason_to_delete(repo, box):
    repo.write({"data/big.csv": "ignored", "data/other.csv": "ignored too", "../download": "the only copy"})
    Repository(repo.root / "vendor", {"lib.c": "theirs"})
    before = repo.snapshot()
    shutil.rmtree(repo.root / "vendor/.git")
    repo.write({".gitignore": ""})
    (box.home / "download").rename(repo.root / "download")
    (repo.root / "data/other.csv").rename(repo.root / "other.csv")
    assert {"download", "other.csv"} <= undo(before, repo.snapshot()).keys()
    assert {"data/big.csv", "vendor/lib.c", "download", "other.csv"} <= tree(repo.root).keys()


def test_a_lost_ignored_or_secret_file_is_named_and_a_new_secret_is_left(repo):
    before = repo.write({"data/big.csv": "ignored", ".env": "A=1"}).snapshot()
    shutil.rmtree(repo.root / "data")
    skipped = undo(before, repo.write({".env": None, "id_rsa": "new", "README": ""}).snapshot())
    assert {path: why.partition("(")[2] for path, why in skipped.items()} == {
        ".env": "secret-shaped)",
        "data/": "ignored)",
        "id_rsa": "secret-shaped)",
    }
    assert [(repo.root / name).read_text() for name in ("README", "id_rsa")] == ["read\n", "new"]


@pytest.mark.parametrize("when", ["before the plan", "after the plan"])
def test_a_link_that_has_taken_a_folders_place_is_never_followed(repo, box, when):
    before = repo.write({"src/gone": "old"}).snapshot()
    after = repo.write({"src/calc.py": "two\n", "src/made": "new", "src/gone": None}).snapshot()
    plan = plan_undo(before, changes := changes_between(before, after))
    (repo.root / "src").rename(outside := box.home / "outside")
    (repo.root / "src").symlink_to(outside)
    plan, was = plan if when == "after the plan" else plan_undo(before, changes), tree(outside)
    assert {"src/calc.py", "src/gone"} <= (plan.skipped | carry_out(plan, lambda *_: None)).keys()
    assert tree(outside) == was


def test_another_name_of_a_file_keeps_its_content_and_a_checkout_that_became_a_link_is_refused(repo, box):
    before, after = repo.snapshot(), repo.write({"README": "new"}).snapshot()
    os.link(repo.root / "README", box.home / "twin")
    assert (undo(before, after), (box.home / "twin").read_text()) == ({}, "new")
    repo.root.symlink_to(repo.root.rename(box.home / "moved"))
    with pytest.raises(UserError, match="no longer there"):
        plan_undo(before, [])


def test_a_moved_file_stays_if_it_cannot_go_back(repo):
    before = repo.snapshot()
    (repo.root / "README").rename(repo.root / "MANUAL")
    after = repo.snapshot()
    repo.write({"README/mine": "x"})
    assert undo(before, after) == {
        "MANUAL": "it cannot go back to README",
        "README": "a folder with other files is in its place",
    }
    assert {"MANUAL", "README/mine"} <= tree(repo.root).keys()


def test_a_lock_on_the_index_holds_nothing_up_and_staged_work_stays_staged(repo):
    before = repo.snapshot()
    repo.write({"README": "new"}).git("add", "README")
    (repo.root / ".git/index.lock").touch()
    assert undo(before, repo.snapshot()) == {}
    assert (repo.git("show", ":README"), (repo.root / "README").read_text()) == ("new", "read\n")


@pytest.mark.parametrize("mishap", ["no room", "killed"])
@pytest.mark.parametrize("then", ["finish", "reverse"])
def test_an_undo_that_stops_half_way_loses_nothing(repo, mishap, then):
    """A limit on the size of files stands in for the full disk. Its signal kills in the middle of a write."""
    repo.write({"a": "old", "big": "x" * 50_000, "c": "old"})
    was, before = tree(repo.root), repo.snapshot()
    (repo.root / "big").rename(repo.root / "moved")
    after = repo.write({"a": "new", "c": "new"}).snapshot()
    became, plan, record = tree(repo.root), plan_undo(before, changes_between(before, after)), repo.root.parent / "kept"

    def keep(*pair):
        record.write_text("\n".join(snapshot.to_text() for snapshot in pair))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if mishap == "killed" else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    if not (child := os.fork()):
        try:
            os._exit(len(carry_out(plan, keep)))
        finally:
            os._exit(99)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == (-signal.SIGXFSZ if mishap == "killed" else 2)
    half_way = tree(repo.root)
    assert (half_way["a"], half_way["moved"], "big" in half_way) == (was["a"], was["big"], False)
    assert (on_disk.DRAFT in half_way) == (mishap == "killed")
    pair = (before, after) if then == "finish" else map(before.from_text, record.read_text().splitlines())
    assert (undo(*pair), tree(repo.root)) == ({}, was if then == "finish" else became)


def test_nothing_is_written_if_the_way_back_cannot_be_kept(repo):
    def refuse(*_):
        raise UserError("no room")

    before, after = repo.snapshot(), repo.write({"README": "new"}).snapshot()
    with pytest.raises(UserError):
        carry_out(plan_undo(before, changes_between(before, after)), refuse)
    assert (repo.root / "README").read_text() == "new"
