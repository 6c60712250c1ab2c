"""`undo`, as the command line, `top` and `web` all do it: refuse or preview, and then carry out."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from seance.agents import client_name
from seance.checkouts.checkout import Checkout
from seance.checkouts.restoring import FileUndo, Plan, carry_out, plan_undo
from seance.checkouts.snapshots import Snapshot
from seance.configuration import settings_in_force
from seance.errors import UserError
from seance.events import State
from seance.linux.locks import folder_lock
from seance.live.inside_agent import refuse_inside_agent
from seance.paths import Home, abbreviate, make_state_folder
from seance.reports.change_set import ChangeSet
from seance.service.queries import agent_rows
from seance.sessions.discovery import Discovery
from seance.store import Store, snapshots
from seance.store.snapshots import Moment
from seance.text import clean_name, count

_OTHER_UNDO_AWAITED = 3600.0


class Undone(NamedTuple):
    """The paths here are clean."""

    restored: list[str]
    deleted: list[str]
    skipped: list[tuple[str, str]]  # each with why
    number: int | None  # by which it is reversed; None if there was nothing to write

    def lines(self) -> Iterator[str]:
        yield f"Restored {count(len(self.restored), 'file')} and deleted {len(self.deleted)}."
        yield from (f"Skipped {path}: {why}." for path, why in self.skipped)

    def public_fields(self) -> dict[str, object]:
        return self._asdict() | {"skipped": [{"path": path, "reason": why} for path, why in self.skipped]}


class Undo(NamedTuple):
    of: ChangeSet
    plan: Plan

    @classmethod
    def prepare(cls, of: ChangeSet) -> "Undo":
        """This writes nothing in the project."""
        refuse_inside_agent("undo a turn")
        _refuse_while_busy(of)
        if not of.is_final:
            raise UserError(f"{of.name} has no snapshot of its end, so its changes cannot be told from later ones.")
        plan = plan_undo(of.before, [change for change in of.changes if change.path not in of.shared])
        shared = (change.path for change in of.changes if change.path in of.shared)
        skipped = {path: f"{of.shared[path]} may have changed it too; name it to put it back anyway" for path in shared}
        return cls(of, plan._replace(skipped=plan.skipped | skipped))

    def preview(self) -> Iterator[str]:
        yield from (f"  {_verb(file):<9}{clean_name(file.path)}" for file in self.plan.files)
        yield from (f"  {'skip':<9}{path}: {why}" for path, why in _cleaned(self.plan.skipped))
        if self.plan.files and self.of.turn:  # No fact tells a save from the write of a command that ran just then.
            yield "Anything that you saved in these files during the turn is undone too."
        if self.plan.already_back:
            yield f"Back already: {count(len(self.plan.already_back), 'file')}."
        if self.of.others:
            yield f"Left alone: {count(len(self.of.others), 'file')} that someone else changed meanwhile."
        before, after = self.of.before, self.of.after
        if (before.commit, before.branch) != (after.commit, after.branch) and Checkout.holding(after.root):
            act = "committed or moved its branch" if before.branch == after.branch else "switched branch"
            yield f"The turn {act}, from {_head(before)} to {_head(after)}. Commits, branches and the index stay."

    @property
    def question(self) -> str:
        """It is empty if there is nothing to write."""
        return f"Put back {count(len(self.plan.files), 'file')}?" if self.plan.files else ""

    def perform(self, before_writing: Callable[[int], None] = lambda _: None) -> Undone:
        """`before_writing` is given the number that reverses it, which the user needs most if it is then killed."""
        number = None

        def keep(now: Snapshot, wanted: Snapshot) -> None:
            nonlocal number
            with Store.open() as store:
                snapshots.keep(store, self.of.session, Moment.UNDONE, wanted, due=now.began)
                number = snapshots.keep(store, self.of.session, Moment.UNDO, now, due=now.began)
            before_writing(number)

        with folder_lock(make_state_folder("snapshots"), _OTHER_UNDO_AWAITED):
            _refuse_while_busy(self.of)  # One may have been given a prompt while the user read the preview.
            failed = carry_out(self.plan, keep)
        done = [file for file in self.plan.files if file.path not in failed]
        restored = [clean_name(file.path) for file in done if file.wanted]
        deleted = [clean_name(file.path) for file in done if not file.wanted]
        return Undone(restored, deleted, _cleaned(self.plan.skipped | failed), number)


def how_to_reverse(number: int) -> str:
    return f"To reverse this: seance-monitor undo --reverse {number}"


def _refuse_while_busy(of: ChangeSet) -> None:
    """The turn's own session counts wherever it was started."""
    settings, root = settings_in_force().settings, of.before.root
    for row in agent_rows(Discovery(Home.current(), settings.roots, lambda _: None), settings, lambda _: None):
        is_here = (checkout := Checkout.holding(row.cwd)) is not None and checkout.root == root
        if row.state is not State.IDLE and not row.is_gone and (is_here or (row.agent, row.session_id) == of.session):
            raise UserError(
                f"Nothing was undone, because {client_name(row.agent)} is in mid-turn in {abbreviate(root)}. "
                "Let it finish, or interrupt it."
            )


def _verb(file: FileUndo) -> str:
    return "delete" if not file.wanted else "restore" if file.now else "recreate"


def _head(snapshot: Snapshot) -> str:
    return f"{clean_name(snapshot.branch)} {snapshot.commit[:7] or 'with no commit'}".strip()


def _cleaned(skipped: dict[str, str]) -> list[tuple[str, str]]:
    return [(clean_name(path), clean_name(why)) for path, why in sorted(skipped.items())]
