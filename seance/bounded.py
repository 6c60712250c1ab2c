"""Remembering the latest few of something, so that saved state stays small however long a log grows."""

from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def remember(memory: dict[_Key, _Value], key: _Key, value: _Value, limit: int = 64) -> None:
    memory[key] = value
    if len(memory) > limit:
        del memory[next(iter(memory))]
