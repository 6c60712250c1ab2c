"""A parser for clients that log a call before they have checked its arguments."""

from seance.agents.base import Log, Parser
from seance.agents.tools import Steps
from seance.bounded import remember
from seance.events import Event, Outcome, Step, StepEnded, Unread


class LenientParser(Parser):
    """Models do send calls with no command or path, which the client turns down.

    Such a call is a gap in what we understand only if its result shows that the client carried it out.
    """

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.malformed: dict[str, str] = {}  # call -> what it lacks

    def _begin(self, call: str, name: str, arguments: object, steps: Steps) -> list[Step]:
        """The call's steps. One that could not be read becomes a step under the tool's own name."""
        for step in steps:
            if isinstance(step, Unread):
                remember(self.malformed, call, step.what)
        return [step if isinstance(step, Step) else Step(call, name, name, arguments) for step in steps]

    def _finish(self, ended: StepEnded) -> list[Event]:
        lacking = self.malformed.pop(ended.id, "")
        has_run = ended.outcome is Outcome.DONE or (ended.printed and ended.printed.exit_code)
        return [ended, Unread(lacking)] if lacking and has_run else [ended]
