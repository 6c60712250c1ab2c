"""A script's commands as they were typed, each with the checks that it runs."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from typing import NamedTuple

from seance.shell.actions import Command
from seance.turns.checks import PLACES_IN_A_CALL
from seance.turns.runs import Evidence, Scope
from seance.turns.scopes import scopes_of
from seance.turns.status import Words, numbered

LAST_PLACE = PLACES_IN_A_CALL - 1


class Statement(NamedTuple):
    chain: list[Command]  # such as `uv run pytest`, and then each command that it starts
    scopes: list[Scope]
    place: int  # from 1 on
    key: Words  # which stands for it in a `Flow`

    @property
    def words(self) -> Words:
        return self.chain[0].typed.words

    @property
    def command(self) -> Command:
        """The one that does the work."""
        return self.chain[-1]

    @property
    def is_check(self) -> bool:
        return any(scope.evidence is not Evidence.OUTPUT for scope in self.scopes)

    @property
    def stashes(self) -> int:
        """It is 1 if it puts work aside, and -1 if it brings that back."""
        action = self.command.arguments[:1]
        if self.command.name != "git stash" or action in (("list",), ("show",), ("drop",), ("clear",)):
            return 0
        return -1 if action in (("pop",), ("apply",)) else 1


def statements_of(commands: Sequence[Command]) -> list[Statement]:
    """Those beyond `LAST_PLACE` are left out."""
    chains = (list(chain) for _, chain in groupby(commands, key=lambda command: id(command.typed)))
    seen = Counter[Words]()
    return [
        Statement(chain, scopes_of(chain), place, numbered(chain[0].typed.words, seen))
        for place, chain in enumerate(islice(chains, LAST_PLACE), 1)
    ]
