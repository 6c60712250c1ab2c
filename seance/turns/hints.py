"""Telling from its text alone that a command is of no interest, so that most commands are never parsed."""

import re

from seance.turns.checkers import CHECKERS
from seance.turns.checks import CheckKind
from seance.turns.runners import TEST_RUNNERS


def names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# a word in the name of a project's own task or script -> what that checks
TASK_KINDS = {
    **dict.fromkeys(("test", "tests", "spec", "e2e"), CheckKind.TESTS),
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
    **dict.fromkeys(("clang-format", "autopep8", "yapf"), ("-i", "--in-place")),
    "rubocop": ("-a", "-A"),
}
ONLY_REPORTS = names("--check --diff --dry-run --check-only --help")
# program -> the file that lists a project's dependencies, and the subcommands that change it when given a package
MANIFESTS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json", ("add", "install", "i", "remove", "uninstall"))),
    **dict.fromkeys(("uv", "poetry", "pdm"), ("pyproject.toml", ("add", "remove"))),
    "cargo": ("Cargo.toml", ("add", "remove")),
    "go": ("go.mod", ("get",)),
}

_LETTERS = bytes(code if chr(code).isascii() and chr(code).isalnum() else 32 for code in range(256))
_PLAIN_READERS = re.compile(
    r"(?>(?:cat|nl|rg|grep|ls|head|tail|wc|cd|pwd|sleep|echo|git (?:diff|status|log|show|add|push)"
    r"""|sed -n ['"]?(?>[\d,;+p]|/[\w ^(){}.*]++/)++['"]?(?![^;&|\n]* -))(?![^\s;&|])"""
    r"""(?>[^;&|<>\n$`'"\\2-]++|2>(?:&1|/dev/null)|2|-(?!-(?:output|pre\b|ext-diff|hostname-bin))"""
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
    return frozenset(re.split(r"\W", command)[0].encode() for command in commands)


_COMMANDS = [command.split() for runner in TEST_RUNNERS + CHECKERS for command in runner.commands]
_BY_VERB = [words for words in _COMMANDS if words[1:] and words[1] != "run" and not words[1].startswith("-")]
_TOOLS = _words(*(words[0] for words in _COMMANDS if words not in _BY_VERB), *TEST_PROGRAMS, *BUILDERS)
_TOOLS -= _words("py", "vue", "build", "node", "tsx")
_STARTERS = _words(*(words[0] for words in _BY_VERB), *TASK_RUNNERS, "sh", "rb", "node") | _TOOLS
_WORTH_A_LOOK = _words(*TASK_KINDS, *GENERAL_TASKS, "coverage", *(words[1] for words in _BY_VERB)) | _TOOLS
_SCRIPT = re.compile(
    r"(?:(?:python[\d.]*|tsx) (?:-m |--)?[\w./-]{0,80}|/(?:run.)?)"
    rf"(?:{'|'.join((*TASK_KINDS, *GENERAL_TASKS))})(?![\w-]*/)"
)


def may_check(command: str) -> bool:
    """Whether it names a tool, or else a task and something that starts one. This is on the scan's hot path."""
    if len(command) > 2 * _READ_AT_EACH_END:  # The middle of a long command is a heredoc.
        command = f"{command[:_READ_AT_EACH_END]} {command[-_READ_AT_EACH_END:]}"
    words = command.encode(errors="replace").translate(_LETTERS).split()
    if _WORTH_A_LOOK.isdisjoint(words) or only_reads(command):
        return False
    return not _STARTERS.isdisjoint(words) or _SCRIPT.search(command) is not None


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
