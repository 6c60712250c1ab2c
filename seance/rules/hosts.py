"""Which machine a command talks to."""

import re

from seance.shell.actions import Command
from seance.shell.options import Options, powershell_value

CURL_DATA = "-d --data --data-binary --data-ascii --data-raw --data-urlencode --json -F --form"
_VALUED = {
    "curl": f"{CURL_DATA} -T --upload-file -o --output --output-dir -H --header -X --request -u --user -A"
    " --user-agent -e --referer -b --cookie -c --cookie-jar -w --write-out -m --max-time --connect-timeout --retry"
    " --retry-delay --retry-max-time -x --proxy --noproxy --cacert --cert -E --key -K --config -r --range -D -C"
    " --dump-header --resolve --unix-socket --url --limit-rate --max-redirs --proto --form-string --oauth2-bearer"
    " --interface",
    "wget": "-O --output-document -o -a -P --directory-prefix --header -U --user-agent -T --timeout -t --tries -i -e"
    " -w -l --post-data --post-file --body-data --body-file --method --user --password",
    "aria2c": "-d -o -x -s",
    **dict.fromkeys(("http", "https", "xh"), "-a --auth -o --output -A -p --print --session --timeout"),
    **dict.fromkeys(("lynx", "w3m", "grpcurl", "websocat"), "-d -H"),
}
_CMDLETS = ("invoke-webrequest", "invoke-restmethod", "iwr", "irm")
HTTP_CLIENTS = (*_VALUED, *_CMDLETS)
# Every URL names `http` or `https`, so a client counts only where no colon follows its name.
RUNS_HTTP_CLIENT = rf"(?i)(?:{'|'.join(HTTP_CLIENTS)})(?:\.exe)?(?![\w:])"
_THIS_MACHINE = re.compile(
    r"(?i)|(?:[\w-]+\.)*localhost\.?|127(?:\.\d+){1,3}|0\.0\.0\.0|0|\[?::1?\]?|host\.docker\.internal"
)
_URL = re.compile(r"(?:(\w+)://)?(?:[^/@\s]*@)?(\[[^\]]*\]|[^/:?#\s]*)")


def is_this_machine(host: str) -> bool:
    return len(host) < 256 and _THIS_MACHINE.fullmatch(host) is not None


def http_options(command: Command) -> Options:
    return Options(command.arguments, _VALUED.get(command.program, ""))


def remote_host(command: Command) -> str | None:
    """The first host other than this one that an HTTP client is aimed at. An unknown value counts as one."""
    options = http_options(command)
    if options.has("--unix-socket"):
        return None
    if command.program in _CMDLETS:
        urls = [powershell_value(command.arguments, "-uri")]
    elif command.program in ("curl", "wget", "aria2c"):
        urls = options.operands + options.values("--url")
    else:
        urls = [word for word in options.operands if not word.isupper() or "$" in word][:1]
    for url in urls:
        scheme, host = match.groups() if (match := _URL.match(url[:2000])) else ("", "")
        if scheme != "file" and not is_this_machine(host) and (scheme or re.search(r"[.$]", host) or ":" in url):
            return str(host)
    return None


def is_local_url(url: str) -> bool:
    match = _URL.match(url[:2000])
    return bool(match and match[2] and is_this_machine(match[2]))
