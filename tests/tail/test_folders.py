"""One suite of scenarios, on inotify and on polling."""

import ctypes
import errno
import os
import shutil
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from inotify_simple import INotify

from seance.linux.waiting import wait
from seance.tail.folders import FolderWatch
from seance.tail.layout import Layout
from tests.support.sandbox import append, eventually

PATTERNS = ["logs/**/*.jsonl"]


@pytest.fixture
def root(box):
    return box.home / "not/yet"


@pytest.fixture
def warnings():
    return []


@pytest.fixture(params=["inotify", "out of watches", "few watches", "forced polling"])
def start(request, root, warnings, monkeypatch):
    """Starts a watch on `root`, and returns it with the files that it found."""
    add_watch = INotify.add_watch

    def add_scarce_watch(inotify, path, mask):
        if request.param == "out of watches" or "/logs/" in path:
            raise OSError(errno.ENOSPC, "No space left on device")
        return add_watch(inotify, path, mask)

    if request.param.endswith("watches"):
        monkeypatch.setattr(INotify, "add_watch", add_scarce_watch)

    def start(**options):
        forced = request.param == "forced polling"
        watch = FolderWatch([Layout(str(root), PATTERNS)], warnings.append, 0.01, force_polling=forced, **options)
        stack.enter_context(closing(watch))
        return watch, watch.scan()

    with ExitStack() as stack:
        yield start


@pytest.fixture
def watch(start):
    watch, found = start()
    assert found == []
    return watch


@pytest.fixture
def bound_by_modes():
    """Takes from root, in this thread, the two capabilities that override file modes."""
    libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~0b110
    assert libc.capset(header, sets) == 0
    yield
    sets[0] = effective
    assert libc.capset(header, sets) == 0


def hears(watch, path):
    """Waits for `path`, then takes every later event, so that the next call needs a new one."""
    eventually(lambda: (wait(watch.descriptors, 0.01), str(path) in watch.changes())[1])
    settle(watch)
    return True


def settle(watch):
    """The changes of three more rounds."""
    changed = []
    for _ in range(3):
        wait(watch.descriptors, watch.timeout() or 0)
        changed += watch.changes()
    return changed


def link(path, target):
    """Makes or redirects a link in one step, as `ln -sfn` does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name("new-link").symlink_to(target)
    return path.with_name("new-link").rename(path)


def is_asleep(watch):
    return watch.timeout() is None and not wait(watch.descriptors, 0)


def kernel_watches(watch):
    return Path(f"/proc/self/fdinfo/{watch.descriptors[0]}").read_text().count("inotify wd")


on_inotify = pytest.mark.parametrize("start", ["inotify"], indirect=True)
on_polling = pytest.mark.parametrize("start", ["forced polling"], indirect=True)


def test_a_root_that_comes_later_is_found_and_followed(watch, root):
    for _ in range(2):
        assert hears(watch, append(root / "logs/a/b/x.jsonl", {}))


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda root: root.rename(root.with_name("old"))])
def test_a_root_that_goes_and_comes_back_is_followed(watch, root, remove):
    hears(watch, append(root / "logs/a/x.jsonl", {}))
    remove(root)
    for _ in range(2):
        assert hears(watch, append(root / "logs/a/y.jsonl", {}))


def test_a_folder_moved_in_whole_is_listed(watch, root, box):
    hears(watch, append(root / "logs/x.jsonl", {}))
    append(box.root / "outside/y.jsonl", {}).parent.rename(root / "logs/inside")
    assert hears(watch, root / "logs/inside/y.jsonl")


def test_a_deleted_file_is_reported(watch, root):
    hears(watch, log := append(root / "logs/x.jsonl", {}))
    watch.changes()
    log.unlink()
    assert hears(watch, log)


def test_other_files_are_not_reported(watch, root):
    append(root / "logs/notes.txt", {})
    append(root / "cache/x.jsonl", {})
    wanted = append(root / "logs/x.jsonl", {})
    assert eventually(watch.changes) == [str(wanted)]


def test_an_overflow_is_announced_and_loses_nothing(root, warnings):
    noisy = [append(root / f"logs/{name}.jsonl", {}) for name in "ab"]
    watch = FolderWatch([Layout(str(root), ["logs/*.jsonl"])], warnings.append)
    watch.scan()
    for index in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
        os.truncate(noisy[index % 2], 0)
    lost = append(root / "logs/lost.jsonl", {})
    assert hears(watch, lost)
    assert "dropped file events" in warnings[0]
    watch.close()


def test_a_link_back_up_is_not_followed_round(root):
    log = append(root / "logs/a/x.jsonl", {})
    (root / "logs/a/loop").symlink_to(root / "logs")
    assert list(Layout(str(root), ["logs/**/*.jsonl"]).walk()) == [str(log)]


def test_a_new_link_back_up_is_not_followed_round(watch, root):
    hears(watch, append(root / "logs/a/x.jsonl", {}))
    link(root / "logs/a/loop", root / "logs")
    link(root / "logs/a/knot", "knot")
    assert settle(watch) == []


@pytest.mark.parametrize(("start", "notices"), [("out of watches", 1), ("forced polling", 0)], indirect=["start"])
def test_polling_is_announced_once_unless_it_was_asked_for(watch, root, warnings, notices):
    hears(watch, append(root / "logs/a/x.jsonl", {}))
    assert ["polling" in warning for warning in warnings] == [True] * notices


@pytest.mark.parametrize("made_before_the_start", [True, False])
@pytest.mark.parametrize("place", ["not", "not/yet", "not/yet/logs", "not/yet/logs/a", "not/yet/logs/a/x.jsonl"])
def test_a_link_is_followed_to_each_target_that_comes_later(start, root, box, place, made_before_the_start):
    log, watch = root / "logs/a/x.jsonl", None if made_before_the_start else start()[0]
    for name in ("first", "second"):
        target = box.root / name / "deep/target"
        link(box.home / place, os.path.relpath(target, (box.home / place).parent))
        watch = watch or start()[0]
        settle(watch)
        for _ in range(2):
            append(target / log.relative_to(box.home / place), {})
            assert hears(watch, log)


def test_a_link_in_the_middle_of_a_chain_may_be_redirected(start, root, box):
    old, new = (append(box.root / f"{name}/logs/x.jsonl", {}) for name in ("old", "new"))
    link(root, link(box.root / "current", "old"))
    watch, _ = start()
    link(box.root / "current", "new")
    assert hears(watch, root / "logs/x.jsonl")
    append(old, {})
    assert settle(watch) == []
    append(new, {})
    assert hears(watch, root / "logs/x.jsonl")


def test_a_linked_log_is_followed_when_its_open_target_is_replaced(start, root, box):
    log = link(root / "logs/x.jsonl", target := append(box.root / "elsewhere/x", {}))
    watch, found = start()
    assert found == [str(log)]
    with target.open():
        append(target.with_name("rewritten"), {}).rename(target)
        assert hears(watch, log)
        append(target, {})
        assert hears(watch, log)


def test_a_hard_linked_log_is_followed(start, root, box):
    (root / "logs").mkdir(parents=True)
    (log := root / "logs/x.jsonl").hardlink_to(other_name := append(box.root / "elsewhere/x", {}))
    watch, _ = start()
    append(other_name, {})
    assert hears(watch, log)


def test_a_root_is_followed_when_a_folder_above_it_is_replaced(start, root, box):
    log = append(root / "logs/x.jsonl", {})
    watch, _ = start()
    root.parent.rename(box.home / "old")
    for _ in range(2):
        assert hears(watch, append(log, {}, {}))


@pytest.mark.parametrize("mode", [0o000, 0o400, 0o100])
@pytest.mark.parametrize("place", ["not", "not/yet", "not/yet/logs", "not/yet/logs/a"])
def test_a_folder_that_becomes_readable_is_followed(start, root, box, bound_by_modes, place, mode):
    log = append(root / "logs/a/x.jsonl", {})
    (box.home / place).chmod(mode)
    watch, _ = start()
    settle(watch)
    (box.home / place).chmod(0o700)
    for _ in range(2):
        assert hears(watch, append(log, {}))


def test_a_write_made_while_its_folder_was_shut_is_reported_when_it_opens(start, root, bound_by_modes):
    log = append(root / "logs/a/x.jsonl", {})
    watch, _ = start()
    with log.open("ab", buffering=0) as writer:
        log.parent.chmod(0)
        writer.write(b"{}\n")
    settle(watch)
    log.parent.chmod(0o700)
    assert hears(watch, log)


def test_an_included_layout_is_listed_and_followed(watch, box):
    log = append(box.home / "profile/logs/x.jsonl", {})
    for _ in range(2):
        assert watch.include(Layout(str(box.home / "profile"), PATTERNS)) == [str(log)]
    assert hears(watch, append(log, {}))
    assert watch.scan() == [str(log)]


def test_a_folder_is_silent_while_it_is_skipped_or_forgotten(start, root):
    log = append(root / "logs/a/x.jsonl", {})
    watch, _ = start(skip=lambda folder, _: folder == str(log.parent))
    for _ in range(2):
        append(log, {})
        assert settle(watch) == []
        watch.add(str(log.parent))
        assert hears(watch, append(log, {}))
        watch.forget(str(log.parent))


@on_inotify
def test_writes_beside_a_missing_root_a_link_or_a_shut_folder_wake_nobody(start, root, box, warnings, bound_by_modes):
    history = append(box.home / ".bash_history", {})
    link(root / "logs/x.jsonl", append(box.home / "real.jsonl", {}))
    link(root / "logs/notes", history)
    link(root / "logs/later", box.home / "missing")
    (shut := box.home / "shut").mkdir(0)
    watch, _ = start()
    for other_root in (box.home / "absent", shut):
        watch.include(Layout(str(other_root), PATTERNS))
    append(history, {})
    assert is_asleep(watch)
    assert warnings == [f"Cannot list {shut}: Permission denied"]
    shut.chmod(0o700)


@on_inotify
def test_watches_that_are_no_longer_needed_are_given_back(watch, root, box):
    hears(watch, append(root / "logs/x.jsonl", {}))
    before = kernel_watches(watch)
    log = link(root / "logs/y.jsonl", append(box.root / "one/y", {}))
    folder = link(root / "logs/a", append(box.root / "two/deep/z.jsonl", {}).parents[1])
    hears(watch, folder / "deep/z.jsonl")
    log.unlink()
    folder.unlink()
    settle(watch)
    assert kernel_watches(watch) == before
    (box.home / "new file").touch()
    assert is_asleep(watch)


@pytest.fixture
def old_logs(root):
    logs = [append(root / f"logs/project/{number}/x.jsonl", {}) for number in range(400)]
    for path in root.rglob("*"):
        os.utime(path, (time.time() - 30 * 86400,) * 2)
    return logs


def one_round(watch):
    wait([], watch.timeout())
    return watch.changes()


@on_polling
def test_a_round_sees_all_that_is_recent_and_only_a_part_of_the_history(start, root, old_logs):
    recent = append(root / "logs/project/today/x.jsonl", {})
    watch, _ = start()
    for log in old_logs:
        append(log, {})
    for number in range(3):
        new = append(root / f"logs/project/{number}.jsonl", {})
        append(recent, {})
        changed = one_round(watch)
        assert {str(recent), str(new)} <= set(changed)
        assert len(changed) <= 100


@on_polling
def test_polling_reaches_every_old_log_in_the_end(start, old_logs):
    watch, _ = start()
    unheard = {str(append(log, {})) for log in old_logs}
    unheard |= {str(append(log.with_name("new.jsonl"), {})) for log in old_logs}
    assert eventually(lambda: unheard.difference_update(one_round(watch)) or not unheard)


@on_polling
def test_a_log_that_returns_before_its_old_folder_is_polled_is_found(start, old_logs):
    logs = [append(log, {}) for log in old_logs[::40]]
    watch, _ = start()
    for log in logs:
        log.unlink()
    assert set(one_round(watch)) == set(map(str, logs))
    unheard = {str(append(log, {})) for log in logs}
    assert eventually(lambda: unheard.difference_update(one_round(watch)) or not unheard)
