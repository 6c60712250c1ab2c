"""How soon an answer's key reaches a tmux pane. The target is 100 ms."""

import os
import subprocess
import time
from unittest.mock import patch

from benchmarks.measuring import CLI, report, sandbox, spread
from seance.answering.giving import answer
from seance.answering.reading import request_of
from seance.answering.request import Action, Reply, Source
from seance.settings import Settings
from tests.support.asking import Asking
from tests.support.tmux import Tmux

_PRESSES, _EARLIER_CALLS = 20, 500


def run():
    with sandbox() as box, patch.dict(os.environ, box.variables, clear=True), Tmux(box) as tmux:
        agent = Asking(box, tmux)
        agent.write(*(record for number in range(_EARLIER_CALLS) for record in agent.log.ran(f"ls {number}")))
        box.serve()
        report("from a card's press to the key", spread([_from_a_card(agent) for _ in range(_PRESSES)]))
        report("from the start of `answer` to the key", spread([_from_the_command(agent) for _ in range(_PRESSES)]))


def _from_a_card(agent):
    agent.asks_to_run("touch one")
    request = request_of(row := agent.row(), Settings())
    return _delay(agent, lambda: answer(row, request.id, Reply(Action.ALLOW), Source.TOP, Settings()))


def _from_the_command(agent):
    agent.asks_to_run("touch one")
    return _delay(agent, lambda: subprocess.run([CLI, "answer", "--allow"], stdout=subprocess.DEVNULL, check=True))


def _delay(agent, press):
    started = time.time()
    press()
    return agent.timed_keys()[-1][1] - started
