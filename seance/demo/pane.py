"""The pane of a scripted Claude Code in the demo, so that its card can really be answered."""

import json
from pathlib import Path

from seance.demo.morning import Claude

_RULE, _DASHES, _MARK = "─" * 80, "╌" * 80, "\u276f"


class ScriptedPane:
    def __init__(self, agent: Claude, home: Path, pid: int) -> None:
        self._agent, self._pid, self._typed = agent, pid, ""
        self._status_file = home / f".claude/sessions/{pid}.json"
        self._status_file.parent.mkdir(exist_ok=True)
        self._report()

    @property
    def screen(self) -> str:
        if self._agent.status != "waiting":
            return f"{_RULE}\n{_MARK} {self._typed}\n{_RULE}\n"
        question = f" Do you want to proceed?\n {_MARK} 1. Yes\n   2. No, and tell Claude what to do differently (esc)"
        return f"{_RULE}\n Bash command\n{_DASHES}\n {self._agent.awaited}\n{_DASHES}\n{question}\n"

    def take(self, key: str = "", text: str = "", **_: object) -> None:
        """The arguments are those of Séance's calls that send input."""
        agent = self._agent.at(0)
        if key == "1":
            agent.result("Done.").finish("That is done.")
        elif key == "escape":
            agent.result("The user rejected this call.", is_error=True).finish("I have left that alone.")
        elif key == "enter":
            agent.prompt(self._typed).finish("Understood.")
        self._typed = text
        self._report()

    def _report(self) -> None:
        agent = self._agent
        place = {"pid": self._pid, "sessionId": agent.session_id, "cwd": str(agent.folder)}
        status = {"status": agent.status, "statusUpdatedAt": int(agent.time * 1000)}
        self._status_file.write_text(json.dumps(place | status))
