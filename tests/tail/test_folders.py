"""One suite of scenarios, on inotify and on polling."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from inotify_simple import INotify

from seance.linux.waiting import wait
from seance.tail.folders import FolderWatch
from seance.tail.layout import Layout
from tests.support.sandbox import append, eventually


@pytest.fixture
def root(box):
    return box.home / "not/yet"


@pytest.fixture
def warnings():
    return []


@pytest.fixture(params=["inotify", "polling"])
def watch(request, root, warnings, monkeypatch):
    if request.param == "polling":

        def out_of_watches(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(INotify, "add_watch", out_of_watches)
    watch = FolderWatch([Layout(str(root), ["logs/**/*.jsonl"])], warnings.append, 0.01)
    assert watch.scan() == []
    assert any("polling" in notice for notice in warnings) == (request.param == "polling")
    yield watch
    watch.close()


def hears(watch, path):
    return eventually(lambda: (wait(watch.descriptors, 0.01), str(path) in watch.changes())[1])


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
