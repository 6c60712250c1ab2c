"""The hooks' part of `install` and `uninstall`. A file that is refused does not hold up the others."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec

from seance.agents import all_clients
from seance.agents.base import Client
from seance.agents.hooks import Hooks, OwnFile, SharedSettings
from seance.editing.user_file import UserFile
from seance.errors import UserError, reason
from seance.live.guarding import mentions_launcher
from seance.paths import LAUNCHER, Home, abbreviate, remove_file, replace_file
from seance.setup.hooks.launcher import entry_for, launcher_path
from seance.setup.hooks.shared_settings import SettingsText
from seance.setup.wrapping import present_clients


class Placed(msgspec.Struct, frozen=True):
    """What `install --hooks` found in a file, so that `uninstall` can put it back, whatever variables it has."""

    client: str
    is_own_file: bool = False
    was_absent: bool = False
    filler: str = ""  # what was added to a blank file to make it parse
    empty_containers: tuple[tuple[str, ...], ...] = ()  # These are the user's, so they stay.


class Site(NamedTuple):
    """A client that can be guarded, and where its hooks go."""

    client: Client
    hooks: Hooks
    command: str
    placement: SharedSettings | OwnFile

    def is_present(self) -> bool:
        folder = os.path.dirname(self.placement.path)
        has_settings_apart = folder not in self.client.roots(Home.current()) and os.path.isdir(folder)
        return has_settings_apart or self.client in present_clients() or mentions_launcher(self.placement.path)


def all_sites() -> list[Site]:
    return [
        Site(client, hooks, command := entry_for(client.id), hooks.placement(Home.current(), command))
        for client in all_clients()
        if (hooks := client.hooks())
    ]


def install_hooks() -> Iterator[str]:
    sites = all_sites()
    refusals: list[str] = []
    if not (present := [site for site in sites if site.is_present()]):
        yield "No client that can be guarded was found, so the usual ones get the hooks."
    for site in present or [site for site in sites if site.hooks.is_default]:
        name, path = site.client.name, site.placement.path
        with _noting_refusal(path, f"add the hooks for {name} to", refusals):
            if is_new := _place(site):
                yield f"Added the hooks for {name} to {abbreviate(path)}."
            else:
                yield f"The hooks for {name} are already in {abbreviate(path)}."
            if is_new and site.hooks.next_step:
                yield f"  {site.hooks.next_step}"
            else:
                yield from (f"  {sentence}" for sentence in site.hooks.why_disabled(Home.current(), site.command))
    if refusals:
        raise UserError("\n".join([*refusals, "Correct that, then install again."]))
    yield "`seance-monitor doctor` tests the hooks."


def remove_hooks() -> Iterator[str]:
    sites = {site.client.id: site for site in all_sites()}
    usual = {site.placement.path: Placed(name, isinstance(site.placement, OwnFile)) for name, site in sites.items()}
    ledger = read_ledger()
    refusals: list[str] = []
    unlisted = {path: placed for path, placed in usual.items() if path not in ledger}
    for path, placed in (ledger | unlisted).items():
        if not (site := sites.get(placed.client)):
            continue
        with _noting_refusal(path, f"remove the hooks for {site.client.name} from", refusals):
            if mentions_launcher(path):
                yield from _take_out(site, path, placed)
            ledger.pop(path, None)
    write_ledger(ledger)
    if refusals:
        raise UserError("\n".join([*refusals, "Correct that, then uninstall again."]))
    if remove_file(str(launcher_path())):
        yield f"Removed {abbreviate(str(launcher_path()))}."
    with suppress(OSError):  # Either may hold something else.
        launcher_path().parent.rmdir()
        launcher_path().parents[1].rmdir()


@contextmanager
def _noting_refusal(path: str, act: str, refusals: list[str]) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        refusals.append(f"Cannot {act} {abbreviate(path)}: {reason(error)}. The file was left as it is.")


def _place(site: Site) -> bool:
    """Returns whether the file had to change."""
    path, ledger = site.placement.path, read_ledger()
    file = UserFile(path)
    if isinstance(site.placement, OwnFile):
        if file.text.strip() and LAUNCHER not in file.text:
            raise ValueError("it is a file of your own")
        text, placed = site.placement.content, Placed(site.client.id, is_own_file=True)
    else:
        settings = SettingsText(path, file.text)
        empty = tuple(settings.empty_containers())
        placed = Placed(site.client.id, was_absent=not file.exists, filler=settings.filler, empty_containers=empty)
        if settings.ours():
            placed = ledger.get(path, placed)
        settings.add(site.placement.groups, site.command)
        text = settings.text
    if text != file.text:
        file.write(text)
    write_ledger(ledger | {path: placed})
    return text != file.text


def _take_out(site: Site, path: str, placed: Placed) -> Iterator[str]:
    file, done = UserFile(path), f"Removed the hooks for {site.client.name} from {abbreviate(path)}."
    if placed.is_own_file:
        file.remove()
        yield done
        return
    settings = SettingsText(path, file.text)
    if not settings.ours():
        return
    before = settings.theirs()
    settings.remove(keep=placed.empty_containers)
    is_blank = settings.text.strip() == placed.filler.strip()
    if is_blank and placed.was_absent:
        file.remove()
    else:
        file.write(settings.text.removesuffix(placed.filler) if is_blank else settings.text)
    yield done
    after = settings.theirs()
    if site.hooks.after_move and (moved := {handler.event: None for handler in before if handler not in after}):
        yield f"  Hooks of your own for {', '.join(moved)} came after ours, and have moved up. {site.hooks.after_move}"


def read_ledger() -> dict[str, Placed]:
    """By path. Without the ledger, `uninstall` still finds our hooks in the usual places."""
    try:
        return msgspec.json.decode(launcher_path().with_name("ledger.json").read_bytes(), type=dict[str, Placed])
    except (OSError, msgspec.MsgspecError):
        return {}


def write_ledger(ledger: dict[str, Placed]) -> None:
    path = str(launcher_path().with_name("ledger.json"))
    if ledger:
        replace_file(path, msgspec.json.encode(ledger).decode())
    else:
        remove_file(path)
