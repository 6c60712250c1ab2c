"""Logs in the proportions of published ones: about 170 calls, 800 lines and 12 alerts a megabyte."""

import random
import uuid

from tests.support.records import SHOP, Claude, Codex, patch
from tests.support.sandbox import append

_WORDS = ("order", "total", "price", "user", "cart", "item", "render", "config", "result", "value", "index", "parse")
_COMMANDS = {
    "sed -n '1,{n}p' src/{a}/{b}.ts": 22,
    'rg -n "{a}_{b}|{b}\\(" src tests --glob "!*.lock" | head -{n}': 18,
    "git status --short --branch && git diff --stat -- src/{a}": 12,
    "cd web && npm run test -- {a} 2>&1 | tail -{n}": 10,
    "nl -ba src/{a}_{b}.py | sed -n '{n},400p'": 8,
    "ls -la src/{a} 2>/dev/null; find . -name '*{b}*' -not -path '*/node_modules/*'": 8,
    "gh pr view {n} --json state,title,mergeable": 6,
    "git add src/{a} && git commit -m \"$(cat <<'EOF'\nFix the {a} {b}\n\nIt was off by {n}.\nEOF\n)\"": 5,
    "git push -u origin fix/{a}-{n}": 3,
    "python3 - <<'PY'\nimport json\nfor row in json.load(open('{a}.json')):\n    print(row['{b}'])\nPY": 3,
    "for f in src/{a}/*.py; do wc -l $f > /tmp/{b}.txt; done": 2,
    "curl -s https://api.example.org/{a}/{n} | jq .{b}": 2,
    "rm -rf dist/{a} && make {b}": 1,
}
_ENVELOPE = {
    "parentUuid": "0" * 36,
    "isSidechain": False,
    "userType": "external",
    "version": "2.1.150",
    "gitBranch": "main",
}
_USAGE = {"input_tokens": 4, "cache_read_input_tokens": 51234, "output_tokens": 212, "cache": {"5m": 0, "1h": 1288}}


class Generator:
    def __init__(self):
        self._chance = chance = random.Random(1)
        forms = (
            '    const {} = {}("{}", options);',
            "    if ({}.{} > limits.{}) {{",
            "  // the {} of each {} {}",
            "  return {}[{}].{};",
        )
        self._lines = [chance.choice(forms).format(*chance.choices(_WORDS, k=3)) for _ in range(5000)]

    def write_home(self, home, megabytes):
        written = 0
        while written < megabytes * 1e6:
            session = str(uuid.UUID(int=self._chance.getrandbits(128), version=4))
            calls = min(600, 1 + int(self._chance.expovariate(1 / 70)))
            written += (self.claude if self._chance.random() < 0.5 else self.codex)(home, session, calls).stat().st_size

    def claude(self, home, session, calls, cwd=SHOP):
        log, records = Claude(home, session, cwd), []
        for call in range(calls):
            records += [log.user(self._text(2))] * (call % 8 == 0)
            records += [log.says(self._text(6)) | {"usage": _USAGE}] * (call % 2)
            records += [
                {"type": "progress", "data": {"output": self._text(16)}},
                {"type": "last-prompt", "lastPrompt": "go"},
            ]
            kind, output = self._chance.random(), self._text(int(self._chance.expovariate(1 / 45)))
            if kind < 0.5:
                step = log.bash(self._command())
            elif kind < 0.78:
                step = log.call("Read", file_path=self._path())
            else:
                step = log.call("Edit", file_path=self._path(), old_string=self._text(8), new_string=self._text(14))
            records += [step | {"usage": _USAGE}, log.result(output, toolUseResult={"stdout": output})]
        return append(log.path, *(_ENVELOPE | {"uuid": session} | record for record in records))

    def codex(self, home, session, calls):
        log = Codex(home, session)
        records = [log.meta(), log.record("turn_context", cwd=SHOP, model="gpt")]
        for call in range(calls):
            prompt = [log.event("task_started"), log.message("user", self._text(2))]
            records += [log.event("task_complete"), *prompt] if call and call % 8 == 0 else prompt * (call == 0)
            said, output = self._text(6), self._text(int(self._chance.expovariate(1 / 85)))
            records += [log.event("agent_message", message=said), log.message("assistant", said)] * (call % 2)
            records += [
                log.event("token_count", info={"total": _USAGE, "last": _USAGE}),
                log.record("response_item", type="reasoning", summary=[]),
            ]
            if self._chance.random() < 0.9:
                records += [
                    log.call("exec_command", cmd=self._command(), workdir=SHOP),
                    log.output(f"Process exited with code 0\n{output}"),
                ]
                records += [log.event("exec_command_end", call_id=log.last, aggregated_output=output)] * (call % 2)
            else:
                lines = [self._chance.choice(" -++") + line for line in self._text(40).split("\n")]
                records += [log.custom("apply_patch", patch(self._path(), "@@", *lines)), log.output("Success.")]
        return append(log.path, *records)

    def _text(self, lines):
        start = self._chance.randrange(4000)
        return "\n".join(self._lines[start : start + lines + 1])

    def _path(self):
        return f"{SHOP}/src/{self._chance.choice(_WORDS)}{'.test' * (self._chance.random() < 0.3)}.ts"

    def _command(self):
        (template,) = self._chance.choices(list(_COMMANDS), list(_COMMANDS.values()))
        return template.format(
            a=self._chance.choice(_WORDS), b=self._chance.choice(_WORDS), n=self._chance.randrange(999)
        )
