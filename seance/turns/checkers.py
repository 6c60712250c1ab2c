"""The linters, type checkers and builders that are known here, in the form of `seance.turns.runners`.

One with no `passed` line is judged by its exit code, or else by its silence.
"""

from seance.turns.checks import CheckKind
from seance.turns.runners import NO_LINE, Runner

# A project's `lint` task stands for the first suite, and `format:check` for the other.
STYLE, LAYOUT = "style", "layout"

_SOME = r"[1-9]\d{0,8}"
_PROBLEMS = rf"[✖⚠] \d+ problems? \({_SOME} error|ESLint found too many warnings"
_CARGO_FAILED, _CARGO_PASSED = r"error: could not compile `", r"Finished .{1,60} target\(s\) in "
_GO_FAILED = r"(?:vet: )?\S+\.go:\d+:\d+: "
_JAVA_FAILED, _JAVA_PASSED = r"BUILD FAIL(?:URE$|ED in \d)", r"BUILD SUCCESS(?:$|FUL in \d)"


def _tool(kind: CheckKind, commands: str, failed: str = "", passed: str = "", suite: str = "") -> Runner:
    """The first of its commands names it."""
    each = tuple(commands.split(", "))
    return Runner(each[0], suite, each, failed, passed, says_all=True, is_quiet=not passed, kind=kind)


def _linter(commands: str, failed: str = "", passed: str = "") -> Runner:
    return _tool(CheckKind.LINT, commands, failed, passed, STYLE)


def _formatter(commands: str, failed: str = "", passed: str = "") -> Runner:
    return _tool(CheckKind.LINT, commands, failed, passed, LAYOUT)


def _types(commands: str, failed: str = "", passed: str = "") -> Runner:
    return _tool(CheckKind.TYPES, commands, failed, passed)


def _builder(commands: str, failed: str = "", passed: str = "") -> Runner:
    return _tool(CheckKind.BUILD, commands, failed, passed)


JAVA_BUILD = _builder("mvn compile", _JAVA_FAILED, _JAVA_PASSED)
CHECKERS = (
    _linter(
        "ruff check",
        rf"Found {_SOME} errors?(?: \(\d+ fixed, {_SOME} remaining\))?\.$",
        r"All checks passed!$|Found \d+ errors? \(\d+ fixed, 0 remaining\)",
    )._replace(ran_nothing=r".*warning: No Python files found"),
    _linter("flake8, pycodestyle", r"\S+\.py:\d+:\d+: [A-Z]{1,3}\d{3} "),
    _linter("pylint", r"\S+\.py:\d+:\d+: [EF]\d{4}: ", r"Your code has been rated at 10\.00/10"),
    _linter("pre-commit run, prek run", r"\S.*\.{3}Failed$", r"\S.*\.{3}Passed$")._replace(
        says_all=False, proof=NO_LINE, alarm="Failed", ran_nothing=r"(?!.*\.Passed).*\)Skipped"
    ),
    _linter("eslint, next lint", _PROBLEMS, r"✖ \d+ problems? \(0 errors|✔ No ESLint warnings or errors")._replace(
        is_quiet=True
    ),
    _linter("stylelint", _PROBLEMS),
    _linter(
        "biome check, biome lint, biome ci, ultracite check",
        rf"Found {_SOME} errors?\.$|\u00d7 Some \w+ were emitted",
        rf"Checked {_SOME} files? in \w+\. ",
    )._replace(says_all=False, alarm="Found 2 errors."),
    _linter("oxlint", rf"Found \d+ warnings? and {_SOME} error", r"Found \d+ warnings? and 0 errors"),
    _linter("deno lint", rf"Found {_SOME} problems?$"),
    _linter("go vet, staticcheck", _GO_FAILED),
    _linter("golangci-lint run", rf"{_SOME} issues:$", r"0 issues\.$"),
    _linter("cargo clippy", _CARGO_FAILED, _CARGO_PASSED),
    _linter(
        "rubocop", rf"\d+ files? inspected, {_SOME} offenses? detected(?!.*corrected$)", r".* no offenses detected"
    ),
    _linter("shellcheck", r"\^[-^]* SC\d{4}"),
    _formatter("ruff format --check, ruff format --diff", r"\d+ files? would be reformatted", r"\d+ files? already f"),
    _formatter("black --check", r"\d+ files? would (?:be reformatted|fail)", r"\d+ files? would be left unchanged\.$"),
    _formatter("isort --check, isort --check-only, isort -c", r"ERROR: .* Imports are incorrectly sorted"),
    _formatter(
        "prettier --check, prettier -c", r"Code style issues found|\[warn\] Code style", "All matched files use"
    ),
    _formatter("deno fmt --check", r"error: Found \d+ not formatted"),
    _formatter("gofmt -l", r"[\w./-]+\.go$"),
    _formatter("cargo fmt --check, rustfmt --check", r"Diff in \S+\.rs"),
    _types("mypy", rf"Found {_SOME} errors? in \d+ files? \(|\S+\.pyi?:[\d:]+ error: ", "Success: no issues found"),
    _types("pyright, basedpyright", rf"{_SOME} errors?, \d+ warnings?, ", r"0 errors, \d+ warnings?, "),
    _types("ty check", r"error\[[a-z-]+\]: ", r"All checks passed!$"),
    _types("tsc, vue-tsc, tsgo", rf"(?:\S.*[:-] )?error TS\d+: |Found {_SOME} errors? in (?!\d+ files? \()"),
    _types("deno check", r"error: Type checking failed"),
    _types("cargo check", _CARGO_FAILED, _CARGO_PASSED),
    _builder("vite build", r"error during build:|✗ Build failed", r"✓ built in \d"),
    _builder(
        "next build", r"Failed to compile\.|> Build (?:error occurred|failed)", r"\u25cb +\(Static\) +prerendered"
    ),
    _builder("esbuild", r"✘ \[ERROR\] ", r"⚡ Done in \d"),
    _builder("go build", _GO_FAILED),
    _builder("cargo build", _CARGO_FAILED, _CARGO_PASSED),
    _builder("build, uv build", r"ERROR Backend subprocess exited", r"Successfully built \S+\.(?:whl|tar\.gz)"),
    _builder("dotnet build", r"Build FAILED\.$", r"Build succeeded"),
    _builder("cmake --build, ninja", r"g?make(?:\[\d+\])?: \*\*\* .* Error \d|ninja: build stopped"),
    _builder("webpack, tsup, docker build"),
    JAVA_BUILD,
)
