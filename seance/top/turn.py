"""The turn in which a search hit or an alert stands: its receipt, and then what was said and called."""

import rich.table
from rich.console import Group
from rich.text import Text

from seance.configuration import settings_in_force
from seance.paths import abbreviate
from seance.reports.recap import recap, turn_holding
from seance.reports.recap.now import as_they_stand
from seance.store import Store
from seance.store.rows import StepKind
from seance.store.turns import session_logs, steps_in
from seance.top import markdown
from seance.turns.receipt_lines import receipt_lines

_SPEAKERS: dict[str, str] = {StepKind.PROMPT: "You", StepKind.ANSWER: "You", StepKind.REPLY: "Agent"}
_STEPS_BEFORE, _STEPS_SHOWN = 2, 60  # The one that was sought must be in view.


def turn_at(store: Store, agent: str, session_id: str, log: str, line: int) -> Group:
    """`log` is the key of the session's log or of a sub-agent's. Line 0 stands for the session's last turn."""
    recaps = as_they_stand(recap(store, session_logs(store, agent, session_id)), settings_in_force().settings.snapshots)
    if not (own := next((one for one in recaps if one.session.session_id == session_id), None)):
        return Group(Text("No turn of this session is stored."))
    if not (place := turn_holding(own.turns, log, line) if line else (len(own.turns), own.turns[-1].own)):
        return Group(Text("The turn that holds this is not stored."))
    number, part = place
    heading = Text.assemble(
        (f"Turn {number} of {len(own.turns)}  {own.session.title}\n", "bold"),
        (f"{agent}:{session_id}  {abbreviate(own.session.cwd)}\n\n", "dim"),
        *(f"{fact}\n" for fact in receipt_lines(own.turns[number - 1].receipt(), in_full=True)),
    )
    steps = steps_in(store, part.log, part.lines)
    start = max(sum(step.line < line for step in steps) - _STEPS_BEFORE, 0)
    shown = steps[start : start + _STEPS_SHOWN]
    remarks = rich.table.Table.grid(rich.table.Column(style="dim"), rich.table.Column(overflow="fold"), padding=(0, 2))
    for step in shown:
        said = markdown.blocks(step.text) if step.kind == StepKind.REPLY else Text(step.text or step.path)
        said.stylize("bold yellow" if step.line == line else "")
        remarks.add_row(Text(_SPEAKERS.get(step.kind, step.tool)), said)
    is_cut = len(shown) < len(steps)
    return Group(heading, remarks, Text(f"These are {len(shown)} of its {len(steps)} steps." if is_cut else "", "dim"))
