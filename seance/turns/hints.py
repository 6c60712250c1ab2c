"""Telling from its text alone that a command is of no interest, so that most commands are never parsed."""

import re

from seance.turns.checkers import CHECKERS
from seance.turns.checks import CheckKind
from seance.turns.runners import TEST_RUNNERS, Runner


def names(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEST_TASKS = ("test", "tests", "spec", "e2e")
# a word in the name of a project's own task or script -> what that checks
TASK_KINDS = {
    **dict.fromkeys(TEST_TASKS, CheckKind.TESTS),
    **dict.fromkeys(("typecheck", "typechecks", "tsc", "mypy", "pyright"), CheckKind.TYPES),
    **dict.fromkeys(("lint", "eslint", "stylelint", "clippy", "vet", "analyze", "checkstyle"), CheckKind.LINT),
    **dict.fromkeys(("build", "compile", "assemble"), CheckKind.BUILD),
}
# A task with one of these names may run any check. It counts as this kind unless its output shows what it ran.
GENERAL_TASKS = {
    **dict.fromkeys(("check", "checks", "validate", "precommit"), CheckKind.LINT),
    **dict.fromkeys(("ci", "verify", "all", "qa", "preflight"), CheckKind.BUILD),
}
TEST_PROGRAMS = ("tox", "nox", "phpunit")  # Only their exit code, or the runner inside, is understood.
JAVA_BUILDERS = ("mvn", "mvnw", "gradle", "gradlew")
BUILDERS = ("make", "rake", *JAVA_BUILDERS)  # Any goal of theirs may include tests.
TASK_RUNNERS = names(
    "npm pnpm yarn bun deno turbo nx lerna make just task mise rake poe hatch pdm pixi composer dotnet swift mix"
    " flutter dart sbt bazel ng zig"
)
SETS_THE_SCENE = names("cd pushd export unset set source . echo printf true pwd")
# These neither run a check nor show a result, but for git's hooks, whose summary is looked for.
SHOWS_NO_CHECK = SETS_THE_SCENE - {"source", "."} | {"git", "ls", "mkdir", "rm", "mv", "cp", "touch", "wc", "chmod"}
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

_LETTERS = bytes(code if chr(code).isascii() and chr(code).isalnum() else 32 for code in range(256))
_ONE_READER = re.compile(r"(?:cat|sed -n|nl|rg|grep|ls|find|head|tail|wc|git|gh) [^;&\n]*+$")
_STARTS_ANOTHER = re.compile(r"xargs|parallel|-exec|\|\|")
_PLAIN_READERS = re.compile(
    r"(?:(?:cat|nl|rg|grep|ls|head|tail|wc|cd|pwd|sleep|echo|git (?:diff|status|log|show|add|push)"
    r"""|sed -n ['"]?(?:[\d,;+p]|/[\w ^(){}.*]++/)++['"]?(?![^;&|\n]* -))(?![^\s;&|])"""
    r"""(?:[^;&|<>\n$`'"\\2-]++|2>(?:&1|/dev/null)|2|-(?!-(?:output|pre\b|ext-diff|hostname-bin))"""
    r"""|'[^']*+'|"[^"$`]*+(?<!\\)")*+(?:\|\|?|&&|;|\n|\Z)\s*+)++\Z"""
)
_REWRITES = re.compile(
    r"fmt|(?<!-)format|fix|write|black|isort|gen|install|(?<!git )add "
    r"|checkout|switch|stash|re(?:set|store|base)|pull|merge"
)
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


def _words(*commands: str) -> frozenset[bytes]:
    return frozenset(re.split(r"\W", name)[0].encode() for name in commands)


class _Hint:
    """A command may run a check if it names a tool, or else a task and something that starts one."""

    def __init__(self, runners: tuple[Runner, ...], *tasks: str) -> None:
        commands = [command.split() for runner in runners for command in runner.commands]
        by_verb = [words for words in commands if words[1:] and words[1] != "run" and not words[1].startswith("-")]
        alone = (words[0] for words in commands if words not in by_verb)
        self._tools = _words(*alone, *TEST_PROGRAMS, *BUILDERS) - _words("py", "vue", "build", "node", "tsx")
        self._tasks = _words(*tasks, *GENERAL_TASKS, "coverage", *(words[1] for words in by_verb))
        self._starters = _words(*(words[0] for words in by_verb), *TASK_RUNNERS, "sh", "rb", "node")
        self._worth_a_look = self._tools | self._tasks
        choices = "|".join((*tasks, *GENERAL_TASKS))
        before_name = r"(?:python[\d.]*|tsx) (?:-m |--)?[\w./-]{0,80}|/(?:run.)?"
        self._script = re.compile(rf"(?:{before_name})(?:{choices})(?![\w-]*/)")

    def __call__(self, command: str) -> bool:
        """This is on the scan's hot path."""
        if _ONE_READER.match(command) and not _STARTS_ANOTHER.search(command):
            return False
        if len(command) > 2 * _READ_AT_EACH_END:  # The middle of a long command is a heredoc.
            command = f"{command[:_READ_AT_EACH_END]} {command[-_READ_AT_EACH_END:]}"
        words = command.encode(errors="replace").translate(_LETTERS).split()
        if self._worth_a_look.isdisjoint(words):
            return False
        return not (self._tools.isdisjoint(words) and self._starters.isdisjoint(words)) or bool(
            self._script.search(command)
        )


may_test = _Hint(TEST_RUNNERS, *TEST_TASKS)
may_check = _Hint(TEST_RUNNERS + CHECKERS, *TASK_KINDS)


def may_commit_or_push(command: str) -> bool:
    """Either may also run tests, in a hook."""
    return "git" in command and ("commit" in command or "push" in command)


def only_reads(command: str) -> bool:
    return _PLAIN_READERS.match(command) is not None


def may_rewrite(command: str) -> bool:
    """Whether it may be a formatter, a generator, an install or a move in git."""
    return _REWRITES.search(command) is not None


def may_write(command: str) -> bool:
    return _WRITES.search(command) is not None
