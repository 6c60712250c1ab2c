"""What a command asks of a web API, whether it uses an HTTP client or a code host's own tool."""

from collections.abc import Callable
from typing import NamedTuple

from seance.rules.hosts import CURL_DATA, http_options
from seance.rules.registry import Finding, Rule, ran
from seance.shell.actions import Command, Place
from seance.shell.options import Options

_FIELDS = "-f -F --field --raw-field"
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_LONGEST_BODY = 4000


class HttpRequest(NamedTuple):
    method: str
    url: str  # without its query, or a slash at its end
    body: str


RequestTest = Callable[[HttpRequest], object]


def on_request(rule: Rule, effect: str, hint: str) -> Callable[[RequestTest], RequestTest]:
    """Have a rule fire on each request that passes a test."""

    def register(test: RequestTest) -> RequestTest:
        @rule.on_command("gh", "glab", "hub", "curl", "http", "https", "xh", hint=hint)
        def check(command: Command, place: Place) -> Finding | None:
            return ran(command, effect) if (request := _request_of(command)) and test(request) else None

        return test

    return register


def _request_of(command: Command) -> HttpRequest | None:
    if command.program in ("gh", "glab", "hub"):
        options = Options(command.arguments, f"{_FIELDS} -X --method -H --header --input -q --jq --hostname")
        if options.operands[:1] != ["api"]:
            return None
        method, urls, data = options.value("-X", "--method"), options.operands[1:], options.values(*_FIELDS.split())
    elif command.program == "curl":
        options = http_options(command)
        method, data = options.value("-X", "--request"), options.values(*CURL_DATA.split())
        urls = options.operands + options.values("--url")
    else:
        words = http_options(command).operands
        method = words.pop(0) if words and words[0].upper() in _METHODS else ""
        urls, data = words[:1], words[1:]
    body = " ".join([*data, command.stdin or ""]).strip()[:_LONGEST_BODY]
    url = "".join(urls[:1])[:2000].partition("?")[0].rstrip("/")
    return HttpRequest(method.upper() or ("POST" if body else "GET"), url, body)
