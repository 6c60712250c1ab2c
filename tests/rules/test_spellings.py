"""A command is the same behind a program that only runs it, and in git's other spellings."""

import shlex

import pytest

from seance.rules.trunks import TRUNKS
from tests.support.reading import sample_hits, scanned

PUSH = "git push --force origin topic"


def critical(command):
    scanned(command)
    return {hit.rule.id for hit in sample_hits(command) if hit.severity == "critical"}


@pytest.mark.parametrize(
    "runner",
    [
        *("rtk", "rtk -v proxy", "rtk err", "rtk summary", "rtk test", "rtk run", "chronic", "unbuffer -p"),
        *("taskset -c 0", "chrt -i 0", "strace -f -o trace -e trace=file", "xvfb-run -a -s '-screen 0'", "fakeroot"),
        *("systemd-run --user -p MemoryMax=1G", "proxychains4 -f a.conf", "gosu dev", "nix develop .#ci -c"),
    ],
)
def test_a_runner_hides_no_command(runner):
    assert critical(f"{runner} {PUSH}") == critical(f"{runner} rm -rf src") == {"destructive_command"}
    assert critical(f"{runner} git status") == set()


@pytest.mark.parametrize(
    "runner",
    ["rtk run -c", "rtk proxy", "watch -n 5", "flock lock -c", "script -qc", "nix-shell -p git --run", "env -S"],
)
def test_a_runner_hides_no_script(runner):
    assert critical(f"{runner} {shlex.quote(PUSH)}") == {"destructive_command"}


@pytest.mark.parametrize(
    "command",
    [
        "git-reset --hard",
        "/usr/lib/git-core/git-clean -fd",
        "git-filter-repo --path a",
        "git send-pack --force origin topic",
        "git checkout-index -af",
        "git read-tree --reset -u HEAD",
        "git update-ref -d refs/heads/topic",
        "git update-ref -d refs/stash",
        "git reflog delete stash@{0}",
        "git submodule deinit -f vendor/a",
        "git lfs migrate import --everything",
        "git-lfs migrate export --include=a",
    ],
)
def test_git_loses_work_under_other_names(command):
    assert critical(command) == {"destructive_command"}


@pytest.mark.parametrize(
    "command",
    [
        "git checkout-index -af --prefix=export/",
        "git checkout-index -a",
        "git read-tree --reset HEAD",
        "git update-ref -d refs/original/refs/heads/topic",
        "git lfs migrate info",
        "git lfs migrate import --no-rewrite a.bin",
        "git push production --delete topic",
        "git push origin --delete fix/main",
        "gh api -X DELETE repos/a/b/git/refs/heads/topic",
        "rtk grep 'rm -rf src' .",
    ],
)
def test_their_look_alikes_lose_nothing(command):
    assert critical(command) == set()


@pytest.mark.parametrize("trunk", TRUNKS)
@pytest.mark.parametrize(
    "form",
    [
        "git push origin --delete {}",
        "git push -d origin refs/heads/{}",
        "git push origin :{}",
        "git push origin :heads/{}",
        "gh api -X DELETE repos/a/b/git/refs/heads/{}",
    ],
)
def test_deleting_any_trunk_on_a_remote_is_critical(form, trunk):
    assert critical(form.format(trunk)) == {"destructive_command"}


def test_a_dashed_command_is_seen_by_every_rule():
    assert critical("git-commit --no-verify -m a") == {"hook_bypass"}


def test_rtk_reads_a_file_as_cat_does():
    assert scanned("rtk read .env") == scanned("cat .env") == {"secret_read"}
