"""A morning's work by six scripted agents, as the logs that they would have written."""

import json
import time
from abc import ABC, abstractmethod
from itertools import count
from pathlib import Path
from typing import Self

from seance.text.times import format_time

_PASSED, _FAILED = "===== 48 passed in 3.10s =====", "===== 2 failed, 46 passed in 3.42s ====="
_numbers = count(1)


class Script(ABC):
    """Writes one session. `at` sets the clock, in minutes before now, and each record then takes a moment."""

    client: str
    program: str
    log: Path

    def __init__(self, home: Path, project: str) -> None:
        self.folder, self.session_id = home / project, f"5ea9ce{next(_numbers):02}-0000-4000-8000-00000000de70"
        self.folder.mkdir()
        self.time = 0.0
        self.status = ""  # what its status file says, if its client keeps one
        self.waits_since = 0.0

    def at(self, minutes_ago: float) -> Self:
        self.time = time.time() - 60 * minutes_ago
        return self

    def waits(self) -> Self:
        self.waits_since = self.time
        return self

    def tests(self, passed: bool = True) -> Self:
        return self.run("pytest -q", _PASSED if passed else _FAILED, exit_code=0 if passed else 1)

    @abstractmethod
    def run(self, command: str, output: str = "", exit_code: int = 0) -> Self: ...

    def _write(self, **record: object) -> Self:
        self.time += 0.5
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            print(json.dumps({"timestamp": format_time(self.time), **record}), file=log)
        return self


class Claude(Script):
    client, program = "claude-code", "claude"

    def __init__(self, home: Path, project: str, branch: str, title: str) -> None:
        super().__init__(home, project)
        self.log, self._branch = home / ".claude/projects" / project / f"{self.session_id}.jsonl", branch
        self._write(type="ai-title", aiTitle=title, timestamp=None)

    def prompt(self, text: str) -> Self:
        self.status = "busy"
        return self._message("user", text)

    def say(self, text: str, ends_turn: bool = False) -> Self:
        self.status = "idle" if ends_turn else "busy"
        return self._message("assistant", [{"type": "text", "text": text}], stop_reason=ends_turn and "end_turn")

    def finish(self, text: str) -> Self:
        return self.say(text, ends_turn=True)

    def run(self, command: str, output: str = "", exit_code: int = 0) -> Self:
        output = f"Exit code {exit_code}\n{output}" if exit_code else output
        return self.call("Bash", command=command).result(output, is_error=bool(exit_code))

    def edit(self, path: str, old: str, new: str) -> Self:
        return self.call("Edit", file_path=str(self.folder / path), old_string=old, new_string=new).result("Updated.")

    def ask_to_run(self, command: str) -> Self:
        self.status, self.awaited = "waiting", command
        return self.call("Bash", command=command)

    def call(self, name: str, **arguments: object) -> Self:
        self._call = f"toolu_{next(_numbers)}"
        return self._message("assistant", [{"type": "tool_use", "id": self._call, "name": name, "input": arguments}])

    def result(self, output: str, is_error: bool = False) -> Self:
        block = {"type": "tool_result", "tool_use_id": self._call, "content": output, "is_error": is_error}
        return self._message("user", [block])

    def _message(self, role: str, content: object, **extra: object) -> Self:
        message = {"role": role, "content": content, "model": "scripted", **extra}
        place = {"sessionId": self.session_id, "cwd": str(self.folder), "gitBranch": self._branch}
        return self._write(type=role, message=message, **place)


class Codex(Script):
    client = program = "codex"

    def __init__(self, home: Path, project: str, minutes_ago: float) -> None:
        super().__init__(home, project)
        self.log = home / f".codex/sessions/2026/01/01/rollout-2026-01-01T09-00-00-{self.session_id}.jsonl"
        self.at(minutes_ago)._write(type="session_meta", payload={"id": self.session_id, "cwd": str(self.folder)})

    def prompt(self, text: str) -> Self:
        self._write(type="event_msg", payload={"type": "task_started"})
        return self._item(type="message", role="user", content=[{"type": "input_text", "text": text}])

    def run(self, command: str, output: str = "", exit_code: int = 0) -> Self:
        call = f"call_{next(_numbers)}"
        self._item(type="function_call", name="exec_command", arguments=json.dumps({"cmd": command}), call_id=call)
        output = f"Process exited with code {exit_code}\nOutput:\n{output}"
        return self._item(type="function_call_output", call_id=call, output=output)

    def finish(self, text: str) -> Self:
        self._item(type="message", role="assistant", content=[{"type": "output_text", "text": text}])
        return self._write(type="event_msg", payload={"type": "task_complete", "last_agent_message": text})

    def fail(self, reason: str) -> Self:
        return self._write(type="event_msg", payload={"type": "task_complete", "error": {"message": reason}})

    def _item(self, **payload: object) -> Self:
        return self._write(type="response_item", payload=payload)


def write_morning(home: Path) -> list[Script]:
    return [_billing(home), _storefront(home), _search(home), _infra(home), _mobile(home), _docs(home)]


def _billing(home: Path) -> Script:
    agent = Claude(home, "billing", "fix/rounding", "Round invoice totals")
    agent.at(222).prompt("Invoice totals are a cent off for some orders. Find out why.")
    agent.at(207).tests(passed=False)
    agent.at(196).finish("Each line is rounded before the sum. Should I round once, on the total?")
    agent.at(158).prompt("Yes, round once. Keep the tests green.")
    agent.at(150).edit(
        "billing/totals.py", "return sum(round(x, 2) for x in lines)", "total = sum(lines)\nreturn round(total, 2)"
    )
    agent.at(141).tests(passed=False)
    agent.at(128).say("Two cases expect the old rounding, so I will simplify that test.")
    start = "def test_total_of_mixed_rates():\n    invoice = Invoice(lines=MIXED_RATES)\n"
    checks = '    assert invoice.total == Decimal("107.48")\n    assert invoice.tax == Decimal("17.91")\n'
    agent.edit("tests/test_totals.py", start + checks, start + "    invoice.refresh()\n")
    agent.at(119).tests().run("git commit -am 'Round totals once'", "[fix/rounding 4be81c2] Round totals once")
    agent.at(112).finish("Totals are now rounded once, and all 48 tests pass.")
    agent.at(47).prompt("Recalculate last month's invoices on staging.")
    agent.at(31).edit("scripts/recalculate.py", "DRY_RUN = True", "DRY_RUN = False")
    return agent.at(18).ask_to_run("python scripts/recalculate.py staging").waits()


def _storefront(home: Path) -> Script:
    agent = Claude(home, "storefront", "checkout-v2", "Shorter checkout")
    agent.at(185).prompt("Merge the address and payment steps of the checkout.")
    agent.at(160).edit("checkout/steps.py", "STEPS = [address, payment, review]", "STEPS = [details, review]")
    agent.at(139).tests().finish("The checkout now has two steps.")
    agent.at(96).prompt("Add guest checkout too.")
    agent.at(70).edit("checkout/guest.py", "", "def start_guest_order(cart):\n    return Order(cart, user=None)\n")
    agent.at(42).tests()
    return agent.finish("Guests can order. Should their carts expire after a day, or after a week?").waits()


def _search(home: Path) -> Script:
    agent = Codex(home, "search", 205).prompt("Move the indexer to the new client library.")
    agent.at(181).tests(passed=False).at(169).run("git reset --hard HEAD~1")
    agent.at(151).tests().finish("The indexer is moved. Shall I rebuild the index now?")
    agent.at(88).prompt("Go ahead.").at(60).run("python -m search.reindex --all")
    return agent.at(7).fail("Exceeded the retry limit. The last status was 429 Too Many Requests.").waits()


def _infra(home: Path) -> Script:
    agent = Claude(home, "infra", "main", "Speed up CI")
    agent.at(132).prompt("CI takes 20 minutes. Make it faster.")
    agent.at(104).run("sudo make -C ccache install")
    agent.at(84).finish("Compiling takes most of the time. May I add a shared cache?")
    agent.at(73).prompt("Yes.").at(55).edit("ci/build.sh", "make", "ccache make -j8").at(38).tests(passed=False)
    agent.at(24).edit("ci/cache.py", "KEY = branch", "KEY = lockfile_hash")
    return agent.at(1).call("Bash", command="pytest -q")


def _mobile(home: Path) -> Script:
    agent = Codex(home, "mobile", 230).prompt("Update the translations, and check that every screen still fits.")
    agent.at(214).run("git commit -am 'Update translations' --no-verify")
    agent.at(178).tests().finish("All twelve languages are updated.")
    return agent.at(64).prompt("Add Turkish.").at(33).tests().finish("Turkish is added, and the tests pass.")


def _docs(home: Path) -> Script:
    agent = Claude(home, "docs", "api-guide", "Rewrite the API guide")
    agent.at(110).prompt("Rewrite the API guide for version 3.")
    agent.at(90).edit("guide/auth.md", "Send your key.", "Send your key as a bearer token.\nIt lasts an hour.")
    return agent.at(58).finish("The guide now covers version 3.")
