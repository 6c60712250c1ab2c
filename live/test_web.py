"""A real client's request, read and answered through the routes that the page's cards use."""

import json
import subprocess
from urllib.request import Request, urlopen

import pytest
from clients import ClaudeCode, Codex
from driving import PRODUCT, until
from model import Run
from test_guard import for_clients


@pytest.fixture
def ask():
    """Calls a route of a running `web`. With a body, it posts."""
    with subprocess.Popen([*PRODUCT, "web", "--port", "0", "--no-browser"], stdout=subprocess.PIPE, text=True) as web:
        origin, token = web.stdout.readline().strip().split("/?token=")

        def call(route, **body):
            data = json.dumps(body).encode() if body else None
            with urlopen(Request(f"{origin}/api/{route}", data, {"Authorization": f"Bearer {token}"})) as answer:
                return json.load(answer)

        yield call
        web.terminate()


@for_clients(ClaudeCode(), Codex())
def test_a_card_shows_a_command_and_allows_it(agent, model, ask):
    model.reply(Run("touch first", escalated=True, description="Make a file"))
    cards = until(lambda: ask("requests"), lambda cards: any(card["can_allow"] for card in cards.values()))
    ((name, card),) = cards.items()
    assert "touch first" in card["body"]
    assert "allowed it once" in ask("answer", id=name, request=card["id"], action="allow")["outcome"]
    until((agent.project / "first").exists)
