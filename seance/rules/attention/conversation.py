"""Finding the user's say in a session's events: their prompts, their answers, and the plans that they approved."""

import os
import re

from seance.bounded import remember
from seance.events import (
    PROPOSE_PLAN,
    READ_FILE,
    Answer,
    Ask,
    Ending,
    Event,
    Message,
    Outcome,
    Question,
    Step,
    StepEnded,
    TurnEnded,
    Voice,
)
from seance.rules.attention.prompts import Prompts

_CALLS_KEPT = 16
# Some clients report a plan that was turned down as a call that succeeded.
_APPROVED = r"(?i)\W*(?:user (?:has )?approved|plan approved)"
_LINE_NUMBER = r"(?m)^ *\d+(?:→|\t|[:.|] )"


class Conversation:
    """Give it no sub-agent's events, since its prompt is written by its parent and not by the user."""

    def __init__(self) -> None:
        self.prompts = Prompts()
        self._agent_said = self._prompt = self._plan_file = self._plan_read = ""
        self._was_interrupted = False
        self._questions: dict[str, tuple[Ask, ...]] = {}
        self._plans: dict[str, Step] = {}  # the calls whose result settles a plan

    def take(self, event: Event) -> None:
        if type(event) is Step:
            self._call(event)
        elif type(event) is StepEnded and (step := self._plans.pop(event.id, None)) and event.outcome is Outcome.DONE:
            if step.tool == READ_FILE:
                self.prompts.approve_plan(re.sub(_LINE_NUMBER, "", event.output), step.path == self._plan_read)
                self._plan_read = step.path
            elif re.match(_APPROVED, event.output):
                self.prompts.approve_plan(step.new or self._plan_file)
        elif type(event) is Message:
            self._message(event)
        elif type(event) is TurnEnded:
            self._was_interrupted = self._was_interrupted or event.ending is Ending.INTERRUPTED
        elif type(event) is Question:
            remember(self._questions, event.id, event.asks, _CALLS_KEPT)
        elif type(event) is Answer and event.certainly_human:
            for asked, reply in event.choices:
                self._answer(self._questions.get(event.id, ()), asked, reply)

    def _message(self, message: Message) -> None:
        if message.voice is Voice.ASSISTANT:
            self._agent_said = message.text
        elif message.voice in (Voice.HUMAN, Voice.COMMAND):
            self._prompt = message.typed or message.text
            self.prompts.begin(self._prompt, self._agent_said, steers=self._was_interrupted)
            self._was_interrupted = False
        elif message.voice is Voice.QUEUED:
            self.prompts.add(message.text)

    def _call(self, step: Step) -> None:
        """A plan is in the call that proposes it, in a file that the agent wrote, or in one that the user hands it."""
        if step.tool == PROPOSE_PLAN:
            remember(self._plans, step.id, step, _CALLS_KEPT)
        elif step.path.endswith(".md") and re.search(r"(?i)(?<![a-z])plans?(?![a-z])", step.path):
            if step.tool != READ_FILE:
                self._plan_file = self._plan_file.replace(step.old, step.new) if step.old else step.new
            elif re.search(
                rf"(?i)(?:implement|execute|follow|verify).*{re.escape(os.path.basename(step.path))}",
                self._prompt[:500],
            ):
                remember(self._plans, step.id, step, _CALLS_KEPT)

    def _answer(self, asks: tuple[Ask, ...], asked: str, reply: str) -> None:
        """Some clients log the reply without its question, and some quote the question in the reply."""
        fitting = [ask for ask in asks if ask.prompt == asked or len(asks) == 1]
        fitting = fitting or [ask for ask in asks if reply in (option.label for option in ask.options)]
        ask = fitting[0] if len(fitting) == 1 else Ask(asked)
        if len(asks) > 1 and any(other.prompt in reply for other in asks):
            return
        reply = reply.rpartition(ask.prompt)[2].lstrip('"= ') if ask.prompt else reply
        described = (option.description for option in ask.options if option.label == reply)
        self.prompts.answer(ask.prompt, "\n".join((reply, *described)))
