"""Telling from its text alone that a command is of no interest, so that most commands are never parsed."""

import re

from seance.turns.runners import RUNNERS

TEST_TASKS = ("test", "tests", "spec", "e2e")
# A task or script with one of these in its name may run tests without saying so.
CHECKING_TASKS = ("check", "ci", "verify", "validate", "all", "coverage", "qa", "precommit", "preflight")
TEST_PROGRAMS = ("tox", "nox", "ctest", "phpunit")  # Only their exit code, or the runner inside, is understood.
BUILDERS = ("make", "rake", "mvn", "mvnw", "gradle", "gradlew")  # Any goal of theirs may include tests.
TASK_RUNNERS = frozenset(
    {"npm", "pnpm", "yarn", "bun", "deno", "turbo", "nx", "lerna", "make", "just", "task", "mise", "rake", "poe"}
    | {"hatch", "pdm", "pixi", "composer", "dotnet", "swift", "mix", "flutter", "dart", "sbt", "bazel", "ng"}
)
SETS_THE_SCENE = frozenset({"cd", "pushd", "export", "unset", "set", "source", ".", "echo", "printf", "true", "pwd"})
# These neither run tests nor show a result, but for git's hooks, whose summary is looked for.
SHOWS_NO_TESTS = SETS_THE_SCENE - {"source", "."} | {"git", "ls", "mkdir", "rm", "mv", "cp", "touch", "wc", "chmod"}
# program -> the arguments of which one has it rewrite the files that it is given; with none, it always does
FORMATTERS = {
    **dict.fromkeys(("black", "isort", "rustfmt"), ()),
    **dict.fromkeys(("prettier", "biome", "gofmt", "goimports", "shfmt"), ("--write", "-w")),
    "ruff": ("format", "--fix"),
    "eslint": ("--fix",),
    "clang-format": ("-i",),
}
# program -> the file that lists a project's dependencies, and the subcommands that change it when given a package
MANIFESTS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json", ("add", "install", "i", "remove", "uninstall"))),
    **dict.fromkeys(("uv", "poetry", "pdm"), ("pyproject.toml", ("add", "remove"))),
    "cargo": ("Cargo.toml", ("add", "remove")),
    "go": ("go.mod", ("get",)),
}


def _words(*names: str) -> frozenset[bytes]:
    return frozenset(re.split(r"\W", name)[0].encode() for name in names)


_COMMANDS = [command.split() for runner in RUNNERS for command in runner.commands]
_RUNNERS = _words(*(words[0] for words in _COMMANDS if len(words) == 1), *TEST_PROGRAMS, *BUILDERS) - {b"py"}
_STARTERS = _words(*(words[0] for words in _COMMANDS), *TASK_RUNNERS, "sh", "rb")
_TASKS = _words(*TEST_TASKS, *CHECKING_TASKS, "t", "nextest")
_WORTH_A_LOOK = _RUNNERS | _TASKS
_LETTERS = bytes(code if chr(code).isascii() and chr(code).isalnum() else 32 for code in range(256))
_ONE_READER = re.compile(r"(?:cat|sed -n|nl|rg|grep|ls|find|head|tail|wc|git|gh) [^;&\n]*+$")
_READ_AT_EACH_END = 2000
# Each choice starts with a literal, which lets a search skip ahead. So `x(?<!\wx)` stands for `\bx`.
_WRITES = re.compile(
    "|".join(
        [
            r">(?!&| ?/dev/null)|patch|write",
            *(rf"{editor} (?<!\w{editor} )[^|;]{{0,40}}-\w{{0,4}}i" for editor in ("sed", "perl")),
            *(rf"{writer} (?<!\w{writer} )" for writer in ("tee", "cp", "mv", "rm", "apply", *FORMATTERS)),
            "git restore|git checkout",
            *(rf"{program} (?:{'|'.join(verbs)}) " for program, (_, verbs) in MANIFESTS.items()),
        ]
    )
)


def may_test(command: str) -> bool:
    """This is on the scan's hot path."""
    if _ONE_READER.match(command):
        return False
    if len(command) > 2 * _READ_AT_EACH_END:  # The middle of a long command is a heredoc.
        command = f"{command[:_READ_AT_EACH_END]} {command[-_READ_AT_EACH_END:]}"
    words = command.encode(errors="replace").translate(_LETTERS).split()
    return not _WORTH_A_LOOK.isdisjoint(words) and not (_RUNNERS.isdisjoint(words) and _STARTERS.isdisjoint(words))


def may_commit_or_push(command: str) -> bool:
    """Either may also run tests, in a hook."""
    return "git" in command and ("commit" in command or "push" in command)


def may_write(command: str) -> bool:
    return _WRITES.search(command) is not None
