"""Remembering the latest few of something, so that saved state stays small however long a log grows."""

from typing import TypeVar

_Value = TypeVar("_Value")


def remember(memory: dict[str, _Value], key: str, value: _Value, limit: int = 64) -> None:
    memory[key] = value
    if len(memory) > limit:
        del memory[next(iter(memory))]
