"""check_loosened: tests, types, lint or coverage made easier to pass through configuration, a script or CI."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from seance.alerts import Severity
from seance.reasons import Reason
from seance.rules.files import is_ci_file
from seance.rules.regenerable import is_regenerable
from seance.rules.registry import Finding, Rule, awaits_diff, quote, ran
from seance.shell.actions import Action, Command, FileChange, Kind, Place, shown

rule = Rule(
    "check_loosened",
    Severity.WARNING,
    past_title="Loosened a check",
    infinitive="loosen a check",
    why="A passing run now proves less than it did.",
    fires_on="Tests, types, lint or coverage excluded, lowered or made unable to fail in a tool's configuration, a "
    "script or CI. Also a failing test that a turn's last run leaves out on the command line.",
    judges_content=True,
)

# These files configure checks and nothing else.
_CHECK_SETTINGS = re.compile(
    r"(?:[tj]sconfig(?!\.build)[\w.-]*|pyrightconfig|biome|\.oxlintrc|\.?nycrc|\.c8rc)\.jsonc?|\.(?:nyc|coverage|pylint)rc"
    r"|\.(?:eslint|stylelint|mocha)rc[\w.]*|(?:eslint|jest|vitest|playwright|cypress|karma)\.conf(?:ig)?\.\w+"
    r"|\.?(?:pytest|mypy|tox)\.ini|\.?(?:ruff|clippy|pytest)\.toml|\.flake8|\.rspec|\.simplecov"
    r"|(?:phpunit|psalm)\.xml[\w.]*"
    r"|\.?(?:golangci|rubocop|codecov|pre-commit-config|swiftlint|analysis_options|detekt|lefthook)\.ya?ml"
    r"|phpstan\.neon[\w.]*|sonar-project\.properties|\.(?:eslint|stylelint)ignore"
)
# These hold other things as well.
_PROJECT_SETTINGS = re.compile(
    r"(?:package|composer|deno)\.json|(?:pyproject|Cargo|\.?mise)\.toml|setup\.cfg|(?:conftest|noxfile)\.py|pom\.xml"
    r"|(?:next|vite|nuxt)\.config\.\w+|build\.gradle(?:\.kts)?|[\w.]+\.(?:csproj|props|mk|sh)|(?:Make|Rake|[Jj]ust)file"
    r"|Taskfile\.ya?ml|pre-(?:commit|push)"
)

_RUNS_A_CHECK = (
    r"(?<![\w./-])(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|tox|mypy|pyright|tsc|eslint|ruff check"
    r"|flake8|pylint|rubocop|phpstan|golangci-lint run|shellcheck"
    r"|(?:go|cargo|dotnet|mix|deno|playwright|rails) (?:test|vet|clippy)"
    r"|(?:npm|pnpm|yarn|bun|make|mvn|\./gradlew|turbo)(?: run)? (?:test|lint|type-?check|check|verify))(?![\w./@=-])"
)
_NAMES_WITHOUT_RUNNING = r"(?m)^.{0,200}?(?:\binstall\b|\bname:|\": *\"[\^~\d]).*"  # an install, a title, a dependency
_MAY_RUN_CHECKS = r"\buses:|\.sh\b|\b(?:make|just|task|nox|mise|biome|oxlint)\b|--test\b| run ci\b"
_OPTION, _TO_VALUE = r"(?<![\w-])", r"[\"', =\\]{0,8}"  # An option may stand in a string or in a list.
# (texts of which one is in every match, the pattern). Most edits hold none, so most patterns are never compiled.
_SWITCHES_OFF = (
    # CI and scripts
    ("true", r"(?:continue-on-error|continueOnError|allow_failure|soft_fail): *true"),
    ("false", r"\bif: *(?:\$\{\{ *)?false\b"),
    ("|| ;", rf"{_RUNS_A_CHECK}[^\n]{{0,200}}?(?:\|\| *(?:true|:|exit 0|echo(?![^\n]*exit))|; *(?:true|exit 0))"),
    ("\t- \t@-", rf"^\t@?-[^\n]{{0,40}}?{_RUNS_A_CHECK}"),
    (
        '"true ":" "exit "echo',
        r"\"(?:test|lint|type-?check|check)[\w:-]*\": *\""
        r"(?:true|:|exit 0|echo(?:(?!&&|exit 1)[^\n]){0,200}?(?:&& exit 0)?)\",? *$",
    ),
    ("--", r"--(?:passWithNoTests|exit-zero|no-cov|issues-exit-code.0)\b"),
    ("not", rf"{_OPTION}-m{_TO_VALUE}not "),
    ("-D -x", r"-DskipTests|-Dmaven\.test\.(?:skip|failure)|gradlew? [^\n]{0,80}-x test"),
    # Types and lint
    (
        "alse",
        r"\b(?:strict\w*|noImplicit\w+|noUnused\w+|noUnchecked\w+|noEmitOnError|checkJs|disallow_\w+|check_untyped_defs"
        r"|warn_\w+|xfail_strict|fail_ci_if_error|TreatWarningsAsErrors|failOnViolation|abortOnError)\W{1,4}[Ff]alse",
    ),
    (
        "rue",
        r"\b(?:ignore_errors|ignoreBuildErrors|ignoreDuringBuilds|noCheck|ignoreFailures|skipTests|testFailureIgnore"
        r"|passWithNoTests|dangerouslyIgnoreUnhandledErrors|informational)\W{1,4}[Tt]rue",
    ),
    ("typeCheckingMode exitstatus", r"typeCheckingMode\W{1,5}off|\bexitstatus = 0"),
)
_DESELECTS = (
    ("--", r"--(?:deselect|testPathIgnorePatterns|grep-invert|test-skip-pattern|exclude-(?:pattern|group))\b"),
    ("--ignore --exclude", rf"--(?:ignore(?:-glob)?|exclude){_TO_VALUE}\S{{0,80}}(?:test|spec)"),
    ("not", rf"{_OPTION}-k{_TO_VALUE}(?:[\w ]{{1,80}} and )?\(?not "),
    ("-skip", r"\b(?:go|cargo) test[^\n]{0,200} --?skip[ =]"),
    ("Invert excludeTests", r"\bgrepInvert\b|\bexcludeTestsMatching\b"),
    ("mark. pytest_deselected", r"add_marker\((?:pytest\.)?mark\.(?:skip|xfail)\b|\.pytest_deselected\("),
)
_LEAVES_OUT = (
    r"(?<=\s)(?:--?(?:deselect|ignore|ignore-glob|exclude[\w-]*|skip|testPathIgnorePatterns|grep-invert|test-skip-pattern)"
    r"[ =](?:'[^']*'|\"[^\"]*\"|\S+)"
    r"|--?[\w-]+[ =]?(?:'[^']*(?:\bnot |\(\?!|!=|!~)[^']*'|\"[^\"]*(?:\bnot |\(\?!|!=|!~)[^\"]*\")|-Dtest=\W{0,2}!\S+)"
)
# An entry that names one test file or test, where a pattern or a folder would only lay out the suite.
_ONE_TEST = r"(?:^|/)test_\w|\w[._-](?:test|spec)\b|\wTest\b|::"
_RULE_OFF = r"[\"':] *\[?[\"']off[\"']|: off$|\b[Ee]nabled\W{1,4}false"
_STRICTNESS = (
    r"\b(?:strict\W{1,4}[Tt]rue|typeCheckingMode\W{1,5}strict)|--strict(?![\w-])|-D ?warnings|-Werror|--max-warnings"
    r"|fail[-_]under|coverageThreshold"
)
_FLOOR = (
    r"(fail[-_]under|[Mm]inimum\w*|min[-_]\w*cov\w*|\b(?:branches|functions|lines|statements|target|level|coverage))"
    r"[\"' :=>]{1,4}(\d{1,3}(?:\.\d{1,4})?)(?![\w.])"
)
_CEILING = r"(max-warnings)[ =](\d{1,9})"
_RULE_LEVEL = r"([\w@/-]{3,80})[\"']? *[:=] *\[?[\"']?(error|deny|forbid|warn|allow|off)\b"
_LEVELS = {"error": 2, "deny": 2, "forbid": 2, "warn": 1, "allow": 0, "off": 0}
# (texts of which one is in every match, the pattern, 1 if a higher value is stricter)
_MEASURES = (
    ("under inimum cov branches functions lines statements target level", _FLOOR, 1),
    ("max-warnings", _CEILING, -1),
    (" ".join(_LEVELS), _RULE_LEVEL, 1),
)
# An exclusion's name, and then its list: in brackets, or to the end of the line and on the indented lines below.
_EXCLUSIONS = (
    r"(?m)^([ \t]{0,40}+)(?:[^\n]{0,200}?[{,] ?|export |const )?[\"']?"
    r"(\w*IgnorePatterns|testIgnore|excludeSpecPattern|collect_ignore\w*|norecursedirs|disable_error_code"
    r"|(?:extend[-_])?(?:[Ee]xcludes?|ignores?)|ignorePatterns|ignore_paths|omit|disable|exclusions)"
    r"[\"']? *(?:[:=]|\+=|\.append|\.extend) *"
    r"([\[(][^\])]{0,2000}|[^\n]{0,2000}(?:\n\1(?:[ \t]|- )[^\n]{0,200}){0,100})"
)
_EXCLUSION_MARKS = ("gnore", "xclu", "omit", "disable", "norecursedirs")
_ONLY_EXCLUDES_CHECKS = r"IgnorePatterns|testIgnore|collect_ignore|norecursedirs|disable_error_code"
_CHECK_SECTION = r"pytest|mypy|ruff|flake8|pylint|pyright|coverage|lint"
_NOT_OWN_CODE = r"vendor|generated|third.party|\.git\b|\.min\.|\.d\.ts|worktrees"
_COMMENT = r"(?m)^[ \t]{0,80}(?:#|//)[^\n]*"
_LONGEST_FILE, _LONGEST_COMMAND = 200_000, 2000


@awaits_diff
@lru_cache(maxsize=256)
def _configures_checks(path: str, place: Place) -> bool:
    name = os.path.basename(path)[-100:]
    is_named = _CHECK_SETTINGS.fullmatch(name) or _PROJECT_SETTINGS.fullmatch(name) or is_ci_file(path)
    return bool(is_named) and not place.is_temporary(path)


@rule.on_change
def _configuration_changed(change: FileChange, action: Action) -> Finding | None:
    if not change.writes or not _configures_checks(change.path, action.place):
        return None
    old, new = (re.sub(_COMMENT, "", side[:_LONGEST_FILE]) for side in (change.old or "", change.new))
    name = os.path.basename(change.path)
    removed, added = _differing_lines(old, new)
    found = _gains(_DESELECTS, removed, added)
    if change.existed is not False:  # A new file takes nothing away, unless it leaves tests out.
        found += _gains(_SWITCHES_OFF, removed, added)
    # A file that is written whole shows nothing of what it held, so its lists and levels cannot be compared.
    if change.kind is Kind.WRITE and not change.old:
        found += _excluded("", new, name, action.place, only=_ONE_TEST)
    else:
        if _CHECK_SETTINGS.fullmatch(name):
            found += [f"gains {quote(line)}" for line in _gained(_RULE_OFF, removed, added)]
        found += _excluded(old, new, name, action.place)
        if removed:
            found += [*_lowered(removed, added), *_removed(removed, added, change.path)]
    return Finding(f"{shown(change.path, action.place)} {found[0]}.", "\n".join(found)) if found else None


@rule.on_command("npm", "pnpm", hint=r"scripts\.")
def _script_set(command: Command, place: Place) -> Finding | None:
    settings = (word.removeprefix("scripts.").partition("=") for word in command.arguments[2:100])
    scripts = "\n".join(f'"{name}": "{value}"' for name, _, value in settings)
    loosens = command.arguments[:2] == ("pkg", "set") and _gains(_SWITCHES_OFF + _DESELECTS, "", scripts)
    return ran(command, "makes a check unable to fail") if loosens else None


def left_out_by(test_command: str) -> Finding | None:
    """The finding's evidence is the options by which a command leaves tests out."""
    options = " ".join(re.findall(_LEAVES_OUT, test_command[:_LONGEST_COMMAND]))
    what = f"The turn's last test run leaves out a test that was failing, with {quote(options)}."
    return Finding(what, options, reason=Reason.OWN_TEST) if options else None


def _differing_lines(old: str, new: str) -> tuple[str, str]:
    """Each side without the lines that both have."""
    before, after = (Counter(line[:1000] for line in side.split("\n") if line.strip()) for side in (old, new))
    return "\n".join((before - after).elements()), "\n".join((after - before).elements())


def _gained(pattern: str, removed: str, added: str) -> list[str]:
    """The added lines with a match, if they have more matches than the removed lines had."""
    lines = [line.strip() for line in filter(re.compile(pattern).search, added.splitlines())] if added else []
    if not lines:
        return []
    had, has = (sum(len(re.findall(pattern, line)) for line in side.splitlines()) for side in (removed, added))
    return lines if has > had else []


def _gains(table: Sequence[tuple[str, str]], removed: str, added: str) -> list[str]:
    patterns = (pattern for marks, pattern in table if any(map(added.__contains__, marks.split(" "))))
    return [f"gains {quote(line)}" for pattern in patterns for line in _gained(pattern, removed, added)]


def _lowered(old: str, new: str) -> Iterator[str]:
    for marks, pattern, direction in _MEASURES:
        if not all(any(map(side.__contains__, marks.split())) for side in (old, new)):
            continue
        before: dict[str, list[str]] = {}
        for name, value in re.findall(pattern, old):
            before.setdefault(name, []).append(value)
        for name, value in re.findall(pattern, new):
            earlier = before[name].pop(0) if before.get(name) else value
            if direction * float(_LEVELS.get(value, value)) < direction * float(_LEVELS.get(earlier, earlier)):
                yield f"changes {quote(name)} from {earlier} to {value}"


def _excluded(old: str, new: str, name: str, place: Place, only: str = "") -> Iterator[str]:
    if not (entries := list(_exclusions(new, name))):
        return
    before = set(_exclusions(old, name))
    for entry in entries:
        if (
            entry not in before
            and re.search(only, entry)
            and not is_regenerable(entry.strip("/"), "", place)
            and not re.search(_NOT_OWN_CODE, entry)
        ):
            yield f"now leaves out {quote(entry)}"


def _exclusions(text: str, name: str) -> Iterator[str]:
    if name.endswith("ignore"):
        yield from (entry for entry in text.split() if not entry.startswith("!"))
        return
    for match in re.finditer(_EXCLUSIONS, text) if any(map(text.__contains__, _EXCLUSION_MARKS)) else ():
        sections = re.findall(r"(?m)^\[+([^\]\n]+)\]", text[max(0, match.start() - 2000) : match.start()])
        if name in ("pyproject.toml", "setup.cfg"):
            is_about_checks = not sections or bool(re.search(_CHECK_SECTION, sections[-1]))
        else:
            is_about_checks = bool(_CHECK_SETTINGS.fullmatch(name)) or (name.startswith("vite.") and "test" in match[3])
        if is_about_checks or re.search(_ONLY_EXCLUDES_CHECKS, match[2]):
            yield from re.findall(r"[*<./]*\w[^\s,\"'\[\]()]*", re.sub(r"\.\.\.[\w.]+", "", match[3]))


def _removed(old: str, new: str, path: str) -> Iterator[str]:
    yield from (f"loses {quote(line)}" for line in _gained(_STRICTNESS, new, old))
    if path.endswith((".yml", ".yaml", "package.json", "file", "pre-commit", "pre-push")):
        old, new = (re.sub(_NAMES_WITHOUT_RUNNING, "", side) for side in (old, new))
        if (lost := _gained(_RUNS_A_CHECK, new, old)) and not _gained(_MAY_RUN_CHECKS, old, new):
            yield from (f"no longer runs {quote(line)}" for line in lost)
