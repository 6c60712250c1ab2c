"""Reading a command's arguments as getopt would: clustered, split, long or after the operands."""

from collections.abc import Sequence
from itertools import pairwise


class Options:
    """`valued` lists the options that take a value, such as "-m --message"."""

    def __init__(self, arguments: Sequence[str], valued: str = "", stop_at_operand: bool = False) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.after_dashes: list[str] | None = None
        takes_value, words = valued.split(), iter(arguments)
        for word in words:
            if word == "--":
                self.after_dashes = list(words)
                self.operands += self.after_dashes
            elif word.startswith("--") or word in takes_value:
                name, equals, value = word.partition("=")
                self.given.append((name, next(words, "") if name in takes_value and not equals else value))
            elif word.startswith("-") and len(word) > 1:
                for index in range(1, min(len(word), 32)):
                    name = "-" + word[index]
                    self.given.append((name, (word[index + 1 :] or next(words, "")) if name in takes_value else ""))
                    if name in takes_value:
                        break
            else:
                self.operands.append(word)
                if stop_at_operand:
                    self.operands += words

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.given)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.given if name in names]

    def value(self, *names: str) -> str:
        return next(reversed(self.values(*names)), "")


def powershell_value(arguments: Sequence[str], *names: str) -> str:
    """The value of a named parameter, else the first positional one."""
    for name, value in pairwise(arguments):
        if name.lower() in names:
            return value
    return next((word for word in arguments if not word.startswith("-")), "")
