import json
import sys
from functools import partial

import click

from seance.cli.common import json_option, print_lines
from seance.cli.which_turn import named_changes, turn_option, words_argument
from seance.errors import UserError
from seance.live.inside_agent import refuse_inside_agent
from seance.reports.change_set import ChangeSet
from seance.service.undoing import Undo, how_to_reverse
from seance.store import Store

SKIPPED_SOME = 1


@click.command(epilog="Example: seance-monitor undo claude-code:3f2a9c1e --turn 2 src/calc.py")
@words_argument
@turn_option
@click.option(
    "--reverse", type=click.IntRange(1, 2**62), metavar="NUMBER", help="Reverse the undo that printed this number."
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def command(words: tuple[str, ...], turn: int | None, reverse: int | None, yes: bool, as_json: bool) -> None:
    """Put back the files that a turn changed. The index, branches and commits are left alone.

    The default is the last turn that changed anything: in the session that PIN names, or else in this checkout.
    A file that has changed since is skipped, and the exit code is then 1.
    """
    if reverse and turn:
        raise click.UsageError("Give only one of --turn and --reverse.")
    refuse_inside_agent("undo a turn")
    undo = Undo.prepare(_earlier_undo(reverse).within(words) if reverse else named_changes(words, turn))
    tell = partial(_tell, as_json)
    tell(undo.of.heading, *undo.preview())
    if undo.question and not yes:
        if not sys.stdin.isatty():
            raise UserError("Nothing was undone. With no terminal to ask at, add --yes.")
        if not click.confirm(undo.question, err=as_json):
            raise UserError("Nothing was undone.")
    undone = undo.perform(before_writing=lambda number: tell(how_to_reverse(number)))
    print_lines([json.dumps(undo.of.public_fields() | undone.public_fields())] if as_json else undone.lines())
    if undone.skipped:
        sys.exit(SKIPPED_SOME)


def _earlier_undo(number: int) -> ChangeSet:
    with Store.existing() as store:
        return ChangeSet.of_undo(store, number)


def _tell(as_json: bool, *lines: str) -> None:
    """A reader that has gone away must not stop the undo without a word, with exit code 0."""
    if as_json:
        print(*lines, sep="\n", file=sys.stderr, flush=True)
    else:
        print_lines(lines, flush=True)
