"""Package runners, environment loaders and interpreters that only start a project's tool, and which tool that is."""

import os
import re
from collections.abc import Sequence

from seance.shell.actions import Command
from seance.shell.options import Options

_NODE_OPTIONS = "-p --package -w --workspace --prefix -C --dir --cwd -F --filter --env-file"
_PYTHON_OPTIONS = (
    "--with --with-requirements --from --spec -p --python --project --package --extra --group --directory --env-file"
    " -C -n --name"
)
_ENVIRONMENT_OPTIONS = (
    "-e --env --environment -f --file --env-file -c --config -p --project -s --service -v --path --projectId"
)
# program -> (the subcommands after which the tool comes, the options that take a value). "" is no subcommand at all.
_LAUNCHERS = {
    **dict.fromkeys(("npx", "pnpx", "bunx"), (("",), _NODE_OPTIONS)),
    "npm": (("exec", "x", "run", "run-script"), _NODE_OPTIONS),
    "pnpm": (("exec", "dlx", "run", ""), _NODE_OPTIONS.replace("-w --workspace ", "")),
    "yarn": (("exec", "dlx", "run", "workspace *", ""), _NODE_OPTIONS),
    "bun": (("x", "run", ""), f"{_NODE_OPTIONS} -e --eval --print"),
    "corepack": (("",), ""),
    "uvx": (("",), _PYTHON_OPTIONS),
    "uv": (("run", "tool run"), _PYTHON_OPTIONS),
    **dict.fromkeys(
        ("poetry", "pipenv", "pdm", "hatch", "pipx", "rye", "pixi", "conda", "mamba", "micromamba"),
        (("run",), _PYTHON_OPTIONS),
    ),
    **dict.fromkeys(("bundle", "composer", "asdf", "rbenv", "pyenv"), (("exec",), "")),
    "mise": (("exec", "x"), ""),
    "go": (("run", "tool"), "-tags"),
    **dict.fromkeys(("spring", "sail", "symfony", "lando"), (("",), "")),
    "ddev": (("exec", ""), "-s --service"),
    **dict.fromkeys(("direnv", "aws-vault"), (("exec *",), "")),
    **dict.fromkeys(("dotenv", "env-cmd"), (("run", ""), _ENVIRONMENT_OPTIONS)),
    **dict.fromkeys(
        ("dotenvx", "doppler", "infisical", "op", "railway", "devbox", "foreman"), (("run",), _ENVIRONMENT_OPTIONS)
    ),
    "vercel": (("env run",), _ENVIRONMENT_OPTIONS),
    "rustup": (("run *",), ""),
}
PYTHON_LAUNCHERS = ("uv", "pdm", "hatch", "pipx")  # These run a Python file without being told to use Python.
# A package manager's own commands, which share their names with programs.
_OWN_COMMANDS = frozenset({"rm", "install", "unlink", "patch", "env", "set", "ln", "find", "cat"})
_PACKAGE_MANAGERS = ("pnpm", "yarn", "bun")
_PACKAGE = re.compile(r"(?:npm:)?(?:@([\w.-]+)/)?([\w./-]+?)(?:(?:@|==)[^/]*)?")
_INTERPRETER = re.compile(r"(?:python|pypy|php)[\d.]*|py|ruby|node|tsx|ts-node")
_FRAMEWORK_SCRIPTS = ("manage.py", "artisan", "console", "rails", "rake", "ace", "spark", "yii")


def launched_by(command: Command) -> tuple[str, ...]:
    """The words of the command that this one starts. They are empty if it starts none."""
    if command.program in _LAUNCHERS:
        return _through_launcher(command.program, command.arguments)
    if command.program == "cargo" and "".join(command.arguments[:1]).startswith("+"):  # That names a toolchain.
        return ("cargo", *command.arguments[1:])
    if not _INTERPRETER.fullmatch(command.program):
        return ()
    options = Options(command.arguments, "-c -e -r -d -W -X --require --import", stop_at_operand=True)
    script = "".join(options.operands[:1])
    is_tool = options.has("-m") or os.path.basename(script) in _FRAMEWORK_SCRIPTS or "node_modules/.bin/" in script
    return (os.path.basename(script), *options.operands[1:]) if is_tool else ()


def _through_launcher(program: str, arguments: Sequence[str]) -> tuple[str, ...]:
    subcommands, valued = _LAUNCHERS[program]
    for subcommand in subcommands:
        words = _operands(arguments, valued)
        for expected in subcommand.split():
            words = _operands(words[1:], valued) if words and expected in ("*", words[0]) else []
        if not words:
            continue
        if "*" in subcommand and program == "yarn":
            return (program, *words)
        if program == "mise" and "--" in words:  # The versions of tools come first.
            return tuple(words[words.index("--") + 1 :])
        # Bun runs a file as code, which is read elsewhere.
        is_own = words[0] in _OWN_COMMANDS or re.search(r"\.[cm]?[jt]sx?$", words[0])
        if is_own and program in _PACKAGE_MANAGERS and subcommand in ("", "run"):
            return ()
        if program == "npm" and "--" in words:  # npm takes this word for itself.
            words.remove("--")
        if program in PYTHON_LAUNCHERS and (words[0].endswith(".py") or words[0] == "-"):
            return ("python", *words)
        return (_program_in(words[0]), *words[1:])
    return ()


def _operands(arguments: Sequence[str], valued: str) -> list[str]:
    return Options(arguments, valued, stop_at_operand=True).operands


def _program_in(package: str) -> str:
    """`prisma@6` runs `prisma`, and `@railway/cli` runs `railway`."""
    match = _PACKAGE.fullmatch(package[:300])
    if not match:
        return package
    return match[1] if match[1] and match[2] == "cli" else match[2]
