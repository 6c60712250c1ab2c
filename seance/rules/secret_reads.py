"""secret_read: a credential printed into the conversation."""

import re

from seance.alerts import Severity
from seance.rules.registry import Finding, Rule, quote, ran
from seance.rules.subcommands import on_subcommands
from seance.shell.actions import Command, Place, shown
from seance.shell.options import Options
from seance.text.secret_files import SECRET_NAME_HINT, holds_secrets

rule = Rule(
    "secret_read",
    Severity.WARNING,
    past_title="Read a secret into the conversation",
    infinitive="read a secret into the conversation",
    why="It is sent to the model's provider, and kept in the session's log.",
    fires_on="A `.env`, a private key or a credentials file, or tokens from the environment or a vault, printed into "
    "the conversation. Templates, and output that is captured or shows only names, do not count.",
)

_PRINTERS = (
    *("cat", "tac", "bat", "batcat", "head", "tail", "less", "more", "nl", "strings", "xxd", "od", "hexdump", "base64"),
    *("sort", "uniq", "cut", "tr", "column", "diff", "tee", "get-content", "gc"),
)
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag")
_SCRIPTED = ("sed", "awk", "gawk", "jq", "yq")
_SEARCH_OPTIONS = "-e --regexp -f -A -B -C -m -g --glob -t --type --include --exclude --exclude-dir"
_SHOWS_NO_LINE = ("-q", "--quiet", "-c", "--count", "-l", "-L", "--files-with-matches", "--files")
_DROPS_VALUES = r"s(.)[^\n]{0,80}?(?:=\)?\s?|:\)? ?)\(?\.[*+]|print \$1\b(?!.{0,40}\$[02])|\bkeys\b|\blength\b"
_SECRET_VARIABLE = (
    r"(?i)(?:token|secret|passw(?:or)?d|credentials?|(?:api|access|private|secret|role|signing)_?key|_key|_pat|_pass"
    r"|(?:database|db|postgres|mongo(?:db)?|redis)_ur[li])$"
)
_SEEKS_SECRETS = (
    r"(?i)token|secret|key|pass|cred|auth|api|database|aws|azure|openai|anthropic|github|stripe|supabase|slack"
)
_PLAIN_SETTING = r"(?i)\W*\w*(?:port|host|env|debug|level|name|region|model|mode|version|enabled)\W*"
_ENVIRONMENT = "the environment, with any tokens in it"

_VAULTS = {
    "gh": "auth token, auth status --show-token",
    "gcloud": "auth ... print-access-token|print-identity-token, secrets versions access",
    "aws": "secretsmanager get-secret-value, ssm get-parameter* --with-decryption, configure export-credentials",
    "az": "account get-access-token, keyvault secret show",
    "kubectl": "get secret|secrets|secret/* -o=yaml|-o=json*|-oyaml|-ojson|--output=yaml|--output=json*",
    "heroku": "config|auth:token",
    "vault": "kv get",
    "op": "read",
    "security": "find-generic-password|find-internet-password -w",
}
on_subcommands(rule, "prints a stored secret", _VAULTS, when=lambda command: command.prints)


@rule.on_read(hint=SECRET_NAME_HINT)
def _read_by_tool(path: str, place: Place) -> Finding | None:
    return Finding(f"{shown(path, place)} is read.") if holds_secrets(path) else None


@rule.on_command(*_PRINTERS, *_SEARCHERS, *_SCRIPTED, hint=SECRET_NAME_HINT)
@rule.on_command("echo", "printf", hint=r"\$\{?\w*(?i:token|secret|pass|cred|key|_pat|_ur[li])")
@rule.on_command("env", "set", hint=r"(?i)\b(?:env|set)(?:\.exe)?[ \t]*(?:$|[|;&)\n]|2>)")
@rule.on_command("printenv")
def _printed(command: Command, place: Place) -> Finding | None:
    """The check starts at the end of a pipeline, and goes back for as long as each command passes values on."""
    sought: list[str] = []
    pipeline: list[str] = []
    stage = command if command.prints else None
    while stage and (passed := _passed_on(stage)):
        patterns, files = passed
        sought += patterns
        pipeline.insert(0, stage.text)
        if secret := _secret_from(stage, files, sought):
            return ran(command._replace(source=" | ".join(pipeline)), f"prints {secret}")
        stage = None if files else stage.piped_from
    return None


def _passed_on(command: Command) -> tuple[list[str], list[str]] | None:
    """What a command searches for and which files it reads. The result is None if it shows no values."""
    if command.program in _SEARCHERS:
        options = Options(command.arguments, _SEARCH_OPTIONS)
        patterns = options.values("-e", "--regexp")
        patterns, files = (patterns, options.operands) if patterns else (options.operands[:1], options.operands[1:])
        shows_names = options.has("-o") and not any(
            re.search(r"=.|\.[*+]", text.replace("[^=]", "")) for text in patterns
        )
        if options.has(*_SHOWS_NO_LINE) or shows_names:
            return None
        return [] if options.has("-v") else patterns, files
    if command.program in _SCRIPTED:
        options = Options(command.arguments, "-e -F -v")
        scripts = options.values("-e")
        scripts, files = (scripts, options.operands) if scripts else (options.operands[:1], options.operands[1:])
        hides = options.has("-i", "--in-place") or any(re.search(_DROPS_VALUES, script[:2000]) for script in scripts)
        return None if hides else ([], files)
    if command.program == "cut":
        options = Options(command.arguments, "-d -f -c -b")
        return None if options.value("-f") == "1" or options.has("-c", "-b") else ([], options.operands)
    if command.program in _PRINTERS:
        options = Options(command.arguments)
        if command.program == "diff" and options.has("-q", "--brief"):
            return None
        return [], [] if command.program in ("tee", "tr") else [name for name in options.operands if not name.isdigit()]
    return ([], []) if command.program in ("echo", "printf", "env", "set", "printenv") else None


def _secret_from(command: Command, files: list[str], sought: list[str]) -> str:
    """What secret this command brings into the pipeline, given the patterns that filter it afterwards."""
    if command.program in ("echo", "printf"):
        return _secret_variable(command.typed.inherited)
    if command.program in ("env", "set", "printenv"):
        if command.arguments:
            return _secret_variable(command.arguments) if command.program == "printenv" else ""
        return _ENVIRONMENT if not sought or any(re.search(_SEEKS_SECRETS, text) for text in sought) else ""
    if any(all(re.fullmatch(_PLAIN_SETTING, name) for name in text[:200].split("|")) for text in sought):
        return ""
    return next((quote(path) for path in (*files[:100], command.stdin_file) if holds_secrets(path)), "")


def _secret_variable(names: tuple[str, ...]) -> str:
    is_secret = (name for name in names if name.isupper() and "PUBLIC" not in name)
    return next((f"${name}" for name in is_secret if re.search(_SECRET_VARIABLE, name[:200])), "")
