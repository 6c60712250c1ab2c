"""What the guard tells the user and the model."""

REASON_SLOT = "<reason>"  # This stands for the reason in the answers that screen.json holds.
MILDEST_FIRST = ("warn", "ask", "deny")
_OBJECTIONS = {
    "warn": "seance-monitor warns that this call {trouble}.",
    "ask": "seance-monitor holds this call for the user's yes because it {trouble}, so if it is refused, ask the user"
    " what to do and do not look for another way.",
    "deny": "seance-monitor stopped this call because it {trouble}, so do not look for another way, but ask the"
    " user{remedy}.",
}


def objection(action: str, trouble: str, remedy: str) -> str:
    return _OBJECTIONS[action].format(trouble=trouble, remedy=remedy)


def guard_is_off(cause: str) -> str:
    return f"seance-monitor's guard is off: {cause}. Run `seance-monitor doctor`."
