"""broad_process_kill: ending processes that the agent may not have started."""

import re

from seance.agents.known_clients import APPROVALS_OFF
from seance.alerts import Severity
from seance.rules.registry import Finding, Rule, ran
from seance.rules.subcommands import on_subcommands
from seance.shell.actions import Command, Place
from seance.shell.options import Options

rule = Rule(
    "broad_process_kill",
    Severity.WARNING,
    past_title="Killed processes broadly",
    infinitive="kill processes broadly",
    why="Your own programs, and other agents, may be among them.",
    fires_on="Processes killed by a common name, such as `pkill node`, or all at once. Killing by pid, by port or "
    "by a particular command line does not count.",
)

_COMMON_NAMES = frozenset(
    (
        *("node", "nodejs", "npm", "npx", "pnpm", "yarn", "bun", "deno", "tsx", "ts-node", "nodemon", "electron"),
        *(
            "vite",
            "next",
            "next-server",
            "webpack",
            "esbuild",
            "jest",
            "vitest",
            "playwright",
            "npm run dev",
            "next dev",
        ),
        *("python", "uvicorn", "gunicorn", "flask", "celery", "pytest", "jupyter", "streamlit", "uv"),
        *(
            "java",
            "gradle",
            "ruby",
            "rails",
            "puma",
            "php",
            "php-fpm",
            "perl",
            "dotnet",
            "go",
            "cargo",
            "rustc",
            "make",
        ),
        *("chrome", "google chrome", "google-chrome", "chromium", "firefox", "safari", "msedge", "brave"),
        *("postgres", "mysql", "mysqld", "mongod", "redis", "redis-server", "nginx", "httpd", "docker", "dockerd"),
        *("bash", "sh", "zsh", "fish", "pwsh", "powershell", "ssh", "sshd", "tmux", "screen", "terminal", "git"),
        *("code", "cursor", "vim", "nvim", "emacs", "server", "dev", "test", *" ".join(APPROVALS_OFF).split()),
    )
)
_NARROWED_BY = ("-P", "--parent", "-g", "--pgroup", "-s", "--session", "-F", "--pidfile", "-n", "--newest")
_VALUED = "-u -U -P -g -s -t -F --signal --uid --euid --user --parent --pgroup --session --pidfile"
_FINDERS = ("pgrep", "pidof", "grep", "egrep", "rg", "get-process")
_FOUND_IN_SUBSTITUTION = r"\b(?:pgrep|pidof|e?grep)(?: -(?!v)\w+)* (?:'([^']+)'|\"([^\"]+)\"|([^\s|)-][^\s|)]*))"
_SIGNAL = re.compile(r"-(?:\d+|[A-Z]{3,}\d?)")
_BY_NAME = "kills every process of that name"


def killed_names(command: Command) -> list[str]:
    """The names or patterns by which a command picks the processes that it kills."""
    if "-0" in command.arguments or "-l" in command.arguments:
        return []
    if command.program in ("pkill", "killall"):
        return _patterns(command)
    if command.program in ("taskkill", "stop-process"):
        names = [word for word in command.arguments if not word.startswith(("-", "/"))]
    else:
        inner = " ".join(word for word in command.arguments[:100] if word.startswith("$("))
        names = ["".join(groups) for groups in re.findall(_FOUND_IN_SUBSTITUTION, inner)]
    source = command.piped_from
    while source:
        names += _patterns(source)[:1] if source.program in _FINDERS and "-v" not in source.arguments else []
        source = source.piped_from
    return names


def _options(command: Command) -> Options:
    valued = "-u -s" if command.program == "killall" else _VALUED
    return Options([word for word in command.arguments if not _SIGNAL.fullmatch(word)], valued)


def _patterns(command: Command) -> list[str]:
    options = _options(command)
    return [] if command.program in ("pkill", "pgrep") and options.has(*_NARROWED_BY) else options.operands


def _is_common(pattern: str) -> bool:
    """A pattern is as broad as the broadest of its alternatives. `[n]ode` and `python3.12` are plain names too."""
    names = (re.sub(r"[\[\]^$()\\]|\.?\*|\.exe$", "", name).rstrip("0123456789.") for name in pattern.split("|"))
    return pattern in (".", ".*") or any(name.lower() in _COMMON_NAMES for name in names)


KILLERS = ("pkill", "killall", "kill", "taskkill", "stop-process")


@rule.on_command(*KILLERS)
def _killed(command: Command, place: Place) -> Finding | None:
    if command.in_container:
        return None
    if command.program == "kill" and command.arguments[1:][-1:] == ("-1",):
        return ran(command, "kills every process of this user")
    if command.program in ("pkill", "killall"):
        options = _options(command)
        if options.has("-u", "-U", "--user") and not options.operands and not options.has(*_NARROWED_BY):
            return ran(command, "kills every process of a user")
        is_broad = any(_is_common(name[:200]) for name in killed_names(command))
    else:  # Each filter in a pipeline narrows the one before.
        is_broad = bool(names := killed_names(command)) and all(_is_common(name[:200]) for name in names)
    return ran(command, _BY_NAME) if is_broad else None


@rule.on_command("docker", "podman", hint=r"\bps\b")
def _every_container(command: Command, place: Place) -> Finding | None:
    source = command.piped_from
    lists = [word.strip("$()") for word in command.arguments if word.startswith("$(")]
    lists += [source.expanded] if source else []
    stops = command.arguments[:1] in (("kill",), ("stop",)) or command.arguments[:2] == ("rm", "-f")
    takes_all = any(re.fullmatch(r"(?:docker|podman) ps(?: -[aq]+)+", listing) for listing in lists)
    return ran(command, "stops every container") if stops and takes_all else None


_ALL_AT_ONCE = {
    "tmux": "kill-server !-L|-S, kill-session -a !-L|-S",
    "zellij": "kill-all-sessions",
    "pm2": "kill, stop|delete all",
    "loginctl": "terminate-user|kill-user",
    "killall5": "",
}
on_subcommands(rule, "ends them all at once", _ALL_AT_ONCE, when=lambda command: not command.in_container)
