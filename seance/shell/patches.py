"""Patches as steps: the `*** Begin Patch` form that several clients use, and unified diffs."""

import re
from collections.abc import Iterable

from seance.events import DELETE_FILE, MOVE_FILE, STR_REPLACE, WRITE_FILE, Step

_PATCH_HEADER = re.compile(r"^[ \t]{0,8}\*\*\* (Add|Update|Delete) File: (.*)$", re.MULTILINE)
_DIFF_HEADER = re.compile(r"^--- ([^\t\n]*+).*\n\+\+\+ ([^\t\n]*+).*$", re.MULTILINE)
_MOVE = "*** Move to: "


def read_patch(patch: str, call: Step) -> list[Step]:
    """One step for each file that the patch touches, and one more for a move. Each is a copy of `call`."""
    _, *parts = _PATCH_HEADER.split(patch)
    steps = []
    for verb, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = body.partition("\n*** End Patch")[0].removesuffix("\n").split("\n")[1:]
        destination = next((line[len(_MOVE) :].strip() for line in lines[:1] if line.startswith(_MOVE)), "")
        if verb == "Add":
            steps.append(call._replace(tool=WRITE_FILE, path=name.strip(), new=diff_sides(lines)[1]))
        elif verb == "Delete":
            steps.append(call._replace(tool=DELETE_FILE, path=name.strip()))
        else:
            steps += update_steps(call, name.strip(), lines, destination)
    return steps


def read_unified_diff(diff: str, call: Step) -> list[Step]:
    _, *parts = _DIFF_HEADER.split(diff)
    steps = []
    for before, after, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines, path = body.removesuffix("\n").split("\n")[1:], after.strip().removeprefix("b/")
        if path == "/dev/null":
            steps.append(call._replace(tool=DELETE_FILE, path=before.strip().removeprefix("a/")))
        elif before.strip() == "/dev/null":
            steps.append(call._replace(tool=WRITE_FILE, path=path, new=diff_sides(lines)[1], existed=False))
        else:
            steps += update_steps(call, path, lines)
    return steps


def update_steps(call: Step, path: str, diff: Iterable[str], destination: str = "") -> list[Step]:
    old, new = diff_sides(diff)
    steps = [call._replace(tool=STR_REPLACE, path=path, old=old, new=new)] if old != new or not destination else []
    return [*steps, call._replace(tool=MOVE_FILE, path=path, destination=destination)] if destination else steps


def diff_sides(diff: Iterable[str]) -> tuple[str, str]:
    """The text before and after, with the hunks joined, so that a line moved between hunks is on both sides."""
    old, new = [], []
    for line in diff:
        mark, content = line[:1], line[1:].removesuffix("\r") + "\n"
        if mark in ("-", " ", ""):
            old.append(content)
        if mark in ("+", " ", ""):
            new.append(content)
    return "".join(old), "".join(new)
