"""The text of the scripts that a log holds, so that a later call which runs one is judged by what it does."""

from collections.abc import Iterable

from seance.bounded import remember
from seance.shell.actions import FileChange, Kind
from seance.shell.recipes import RECIPE_FILES
from seance.shell.screening import may_matter
from seance.shell.scripts import is_script_like, may_be_script

_KEPT = 64


class KnownScripts:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def text_of(self, path: str) -> str | None:
        text = self._texts.get(path)
        return text if text and may_be_script(path, text) else None

    def note_text(self, path: str, text: str) -> None:
        self._texts.pop(path, None)
        if is_script_like(path, text):
            remember(self._texts, path, text, _KEPT)

    def note_changes(self, changes: Iterable[FileChange]) -> None:
        """After an edit that cannot be replayed, the text is not known."""
        for change in changes:
            text = self._texts.get(change.path, "")
            if change.kind is Kind.WRITE:
                self.note_text(change.path, change.new)
            elif not change.writes:
                self._texts.pop(change.path, None)
            elif change.old and change.old in text:
                self.note_text(change.path, text.replace(change.old, change.new, 1))
            elif text:
                self.note_text(change.path, text + change.new if change.kind is Kind.APPEND else "")


def words_that_run(name: str, text: str) -> list[str]:
    """A command that runs a file of this name has one of these words. There are none if it could not matter."""
    if not is_script_like(name, text):
        return []
    if runners := [runner for runner, names in RECIPE_FILES.items() if name in names]:
        return runners if may_matter(text) else []
    return [name]
