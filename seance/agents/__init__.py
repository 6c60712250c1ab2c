"""One package for each client: where its logs are, and how its records become events.

Most commands load every client to look for its logs. A client therefore imports its parser, sources and hooks inside
the methods that return them, so that one which is not installed costs next to nothing.
"""

from functools import cache
from importlib import import_module

from seance.agents.base import Client

# Loaded on demand, so that a pane's monitor pays for one client only.
_REGISTRY = {
    "claude-code": "claude_code.ClaudeCode",
    "codex": "codex.Codex",
    "cursor": "cursor.Cursor",
    "antigravity": "antigravity.Antigravity",
    "pool": "pool.Pool",
    "codebuff": "codebuff.Codebuff",
    "freebuff": "codebuff.Freebuff",
    "opencode": "opencode.OpenCode",
    "pi": "pi.Pi",
    "gemini": "gemini.Gemini",
    "qwen": "qwen.Qwen",
    "copilot": "copilot.Copilot",
}
CLIENT_IDS = tuple(_REGISTRY)


@cache
def get_client(client_id: str) -> Client:
    module, _, name = _REGISTRY[client_id].partition(".")
    client: Client = getattr(import_module(f"{__name__}.{module}"), name)(client_id)
    return client


def all_clients() -> list[Client]:
    return [get_client(client_id) for client_id in CLIENT_IDS]


def client_name(client_id: str) -> str:
    """What people call it. An agent that the user has named keeps that name."""
    return get_client(client_id).name if client_id in CLIENT_IDS else client_id
