"""Whether Codex will run a hook. It records the user's trust in config.toml, by the hook's place and a hash."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator
from enum import Enum, auto

from seance.agents.fields import Record, listed, mapping

_DEFAULT_TIMEOUT = 600


class Trust(Enum):
    GIVEN = auto()
    MISSING = auto()
    STALE = auto()
    DISABLED = auto()


def trust_in(config: Record, command: str, folders: Collection[str]) -> Iterator[tuple[str, Trust]]:
    """For each event that runs `command`, how far Codex trusts it when one of `folders` is its home."""
    hooks = mapping(config.get("hooks"))
    for event, groups in hooks.items():
        label = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        for number, group in enumerate(map(mapping, listed(groups))):
            for position, handler in enumerate(map(mapping, listed(group.get("hooks")))):
                if handler.get("command") == command:
                    states = _states(mapping(hooks.get("state")), f"/config.toml:{label}:{number}:{position}", folders)
                    yield event, _trust(states, _fingerprint(label, group, handler))


def _states(states: Record, ending: str, folders: Collection[str]) -> list[Record]:
    real = set(map(os.path.realpath, folders))
    keys = [key for key in states if key.endswith(ending) and "\0" not in key]
    return [mapping(states[key]) for key in keys if os.path.realpath(key.removesuffix(ending)) in real]


def _trust(states: list[Record], fingerprint: str) -> Trust:
    if any(state.get("enabled") is False for state in states):
        return Trust.DISABLED
    hashes = [state["trusted_hash"] for state in states if "trusted_hash" in state]
    return Trust.GIVEN if fingerprint in hashes else Trust.STALE if hashes else Trust.MISSING


def _fingerprint(label: str, group: Record, handler: Record) -> str:
    """Codex hashes the event, the matcher and the one handler with its defaults filled in, as sorted JSON."""
    identity = {"event_name": label, "hooks": [{"async": False, "timeout": _DEFAULT_TIMEOUT} | handler]}
    if "matcher" in group and label not in ("stop", "user_prompt_submit"):
        identity["matcher"] = group["matcher"]
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"
