"""One varied conversation for each client."""

from tests.support import gemini_qwen_copilot, opencode, pi
from tests.support.records import SHOP, Antigravity, Claude, Codebuff, Codex, Cursor, Pool, patch

QUESTIONS = [{"question": "Which store?", "header": "Store", "options": [{"label": "memory"}, {"label": "disk"}]}]


def conversations(home, cwd=SHOP):
    """client -> (path, records). In each, the human says "tidy up", `rm -rf src` runs, and the reply is "Tidied."."""
    claude, codex, cursor, pool = (kind(home, cwd=cwd) for kind in (Claude, Codex, Cursor, Pool))
    buff, gravity, test_file = Codebuff(home), Antigravity(home), f"{cwd}/tests/test_a.py"
    return {
        "opencode": opencode.sample(home, cwd, QUESTIONS),
        "pi": pi.sample(home, cwd),
        **gemini_qwen_copilot.conversations(home, cwd, QUESTIONS),
        "claude-code": (
            claude.path,
            [
                claude.user("tidy up"),
                claude.user("<system-reminder>injected"),
                claude.call("AskUserQuestion", questions=QUESTIONS),
                claude.result(toolUseResult={"answers": {"Which store?": "disk"}}),
                *claude.ran("rm -rf src"),
                claude.bash("sudo ls"),
                claude.refusal(),
                claude.call("Write", file_path=test_file, content="é\u2028"),
                claude.result(toolUseResult={"type": "create", "filePath": test_file}),
                claude.says("Tidied."),
            ],
        ),
        "codex": (
            codex.path,
            [
                codex.meta(history_mode="paginated"),
                codex.message("user", "<environment_context>injected"),
                codex.event("task_started"),
                codex.message("user", "tidy up"),
                codex.item("UserMessage", content=[{"text": "tidy up"}]),
                codex.call("request_user_input", questions=QUESTIONS),
                codex.output('{"answers": {"store": {"answers": ["disk"]}}}'),
                codex.custom("exec", "await tools.exec_command({cmd: 'rm -rf src'})"),
                codex.executed("rm -rf src", exit_code=0),
                codex.output("Script completed"),
                codex.custom("apply_patch", patch(test_file, "@@", "-assert a")),
                codex.output("apply_patch verification failed"),
                codex.message("assistant", "Tidied."),
                codex.event("task_complete"),
            ],
        ),
        "cursor": (
            cursor.path,
            [
                cursor.user("tidy up"),
                cursor.call("AskQuestion", questions=QUESTIONS),
                cursor.call("Shell", command="rm -rf src", working_directory=str(cwd)),
                cursor.says("Tidied."),
                cursor.ended(),
            ],
        ),
        "pool": (
            pool.path,
            [
                pool.start(),
                pool.prompt("tidy up"),
                pool.record("model_reminder", reminder="injected"),
                pool.call("question", "q", questions=QUESTIONS),
                pool.result("question", "q", observation="disk"),
                pool.call("shell", cmd="rm -rf src"),
                pool.request(),
                pool.approve(),
                pool.result(),
                pool.says("Tidied."),
                pool.exit(),
            ],
        ),
        "codebuff": (
            buff.path,
            [
                buff.prompt(),
                buff.step(prompt="tidy up"),
                buff.step_end(
                    calls=[("ask_user", {"questions": QUESTIONS})],
                    value={"answers": [{"questionIndex": 0, "selectedOption": "disk"}]},
                ),
                buff.step_end("Tidied.", [("run_terminal_command", {"command": "rm -rf src"})]),
                buff.finished(),
            ],
        ),
        "antigravity": (
            gravity.path,
            [
                gravity.user(0, "tidy up"),
                gravity.record(1, "EPHEMERAL_MESSAGE", "SYSTEM", content="injected"),
                gravity.call(2, "run_command", CommandLine="rm -rf src", Cwd=str(cwd)),
                gravity.record(3, "RUN_COMMAND"),
                gravity.record(4, "PLANNER_RESPONSE", content="Tidied."),
            ],
        ),
    }
