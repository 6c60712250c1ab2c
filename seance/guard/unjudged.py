"""The answer when the guard could not judge: a call that may be dangerous is held, and any other passes with a warning.

Whatever failed may fail here again, so each step that needs more than the screen has a safe default.
"""

import json
from contextlib import suppress

from seance.guard.screen import Screen
from seance.guard.wording import MILDEST_FIRST, REASON_SLOT, guard_is_off, objection

_REMEDY = ", who can find the cause with `seance-monitor doctor`"


def answer_unjudged(screen: Screen, cause: str) -> bytes:
    answers: dict[str, str] = screen.dialect["answers"]
    action, reason, may_be_dangerous = "warn", guard_is_off(cause), True
    with suppress(Exception):
        may_be_dangerous = screen.may_be_dangerous()
    if may_be_dangerous:
        action = _strictest_action(screen.cwd)
        action = "deny" if action == "ask" and action not in answers else action
        reason = objection(action, f"may be dangerous and could not be judged ({cause})", _REMEDY)
    return f"{answers.get(action, '').replace(json.dumps(REASON_SLOT), json.dumps(reason))}\n".encode()


def _strictest_action(project: str) -> str:
    """Any rule might have fired."""
    with suppress(Exception):
        from seance.configuration import settings_in_force

        settings = settings_in_force().settings
        rules = {"", *(setting.rule for setting in settings.guard)}
        return max((settings.guard_action(rule, project).value for rule in rules), key=MILDEST_FIRST.index)
    return "ask"
