"""The arguments by which `changes` and `undo` name a turn and some of its files."""

import os
import re

import click

from seance.agents import CLIENT_IDS
from seance.cli.alert_ids import find_alert
from seance.cli.common import warn
from seance.reports.change_set import ChangeSet
from seance.reports.chosen_turn import turn_in_checkout, turn_in_session
from seance.service.current import current_store

words_argument = click.argument("words", metavar="[PIN|ALERT] [PATH]...", nargs=-1, type=click.Path(readable=False))
turn_option = click.option(
    "--turn", type=click.IntRange(1), metavar="N", help="Choose the session's Nth turn, counting from 1."
)


def named_changes(words: tuple[str, ...], turn: int | None) -> ChangeSet:
    """A word that could be an alert's id or a path is taken for an id only if some alert has it."""
    first = words[0] if words else ""
    with current_store(warn) as store:
        if first.partition(":")[0] in CLIENT_IDS and ":" in first:
            return ChangeSet.of_turn(store, turn_in_session(store, first, turn)).within(words[1:])
        if re.fullmatch("[0-9a-f]{4,12}", first) and not os.path.lexists(first) and store.copies(first):
            if turn:
                raise click.UsageError("An alert names its own turn, so leave out --turn.")
            return ChangeSet.of_alert(store, find_alert(store, first)).within(words[1:])
        return ChangeSet.of_turn(store, turn_in_checkout(store, os.getcwd(), turn)).within(words)
