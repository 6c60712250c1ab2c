import json
import sys

import click

from seance.cli.common import json_option
from seance.cli.which_turn import named_changes, turn_option, words_argument
from seance.reports.masked_diff import LineKind
from seance.reports.terminal import Paint

_STYLES = {LineKind.HEADER: "1", LineKind.HUNK: "36", LineKind.ADDED: "32", LineKind.REMOVED: "31"}


@click.command(epilog="Example: seance-monitor changes claude-code:3f2a9c1e --turn 2 src")
@words_argument
@turn_option
@json_option
def command(words: tuple[str, ...], turn: int | None, as_json: bool) -> None:
    """Show what a turn changed in its checkout, as a diff with secrets masked.

    The default is the last turn that changed anything: in the session that PIN names, or else in this checkout.
    """
    found, paint = named_changes(words, turn), Paint(sys.stdout)
    if as_json:
        diff = "".join(f"{line.text}\n" for line in found.diff())
        print(json.dumps(found.public_fields() | {"files": found.public_files(), "diff": diff}))
        return
    print(found.heading, *found.file_lines(), "", sep="\n")
    sys.stdout.writelines(f"{paint(text, _STYLES.get(kind, ''))}\n" for kind, text in found.diff())
