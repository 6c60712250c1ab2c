"""Generating screen.json from the rules' hints and the clients' dialects. `make golden` writes it."""

import json

from seance.agents import all_clients
from seance.agents.fields import Record
from seance.agents.hooks import Hooks
from seance.agents.tools import Edit, Patch, Read, Shell, Tool, Write
from seance.guard.wording import REASON_SLOT
from seance.rules import tool_calls
from seance.rules.bans import GIT_ACTS
from seance.shell import screening
from seance.shell.command_hints import Hints
from seance.text.randomness import FEWEST_ROUGH_PAIRS, smooth_pairs


def screen_text() -> str:
    data = {
        "clients": {client.id: _dialect(hooks) for client in all_clients() if (hooks := client.hooks())},
        "words": _words_by_hint(screening.HINTS_BY_WORD),
        "stems": _words_by_hint(screening.HINTS_BY_STEM),
        "git_acts": GIT_ACTS,
        "reads": sorted(screening.READ_HINTS),
        "calls": sorted(screening.CALL_HINTS),
        "verbs": " ".join(sorted(tool_calls.TELLING_WORDS)),
        "path_keys": " ".join(tool_calls.PATH_KEYS),
        "operand_keys": " ".join(tool_calls.OPERAND_KEYS),
        "smooth_pairs": " ".join(sorted(map("".join, smooth_pairs()))),
        "fewest_rough_pairs": FEWEST_ROUGH_PAIRS,
    }
    return json.dumps(data, indent=2) + "\n"


def _dialect(hooks: Hooks) -> Record:
    answers = {
        "warn": hooks.warning(REASON_SLOT),
        "ask": hooks.objection(REASON_SLOT, ask=True) if hooks.can_ask else None,
        "deny": hooks.objection(REASON_SLOT, ask=False),
    }
    return hooks.call_form()._asdict() | {
        "tools": {name: _kind(tool) for name, tool in hooks.tools.items()},
        "answers": {action: json.dumps(answer) for action, answer in answers.items() if answer},
    }


def _kind(tool: Tool) -> str:
    """A word for what the tool does, then the keys of the argument that says what it does that to."""
    match tool:
        case Shell(command=keys, powershell=False):
            return f"shell {keys}"
        case Read(path=keys):
            return f"read {keys}"
        case Write(path=keys) | Edit(path=keys):
            return f"edit {keys}"
    return "patch" if isinstance(tool, Patch) else "other"


def _words_by_hint(hints: Hints) -> dict[str, str]:
    return {
        hint: " ".join(sorted(word.decode() for word, own in hints.items() if hint in own))
        for hint in sorted(set().union(*hints.values()))
    }
