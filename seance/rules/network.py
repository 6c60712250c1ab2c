"""network_command and possible_data_exfiltration: talking to, and sending things to, another machine."""

import re
from itertools import pairwise

from seance.alerts import Severity
from seance.reasons import Reason
from seance.rules.hosts import CURL_DATA, HTTP_CLIENTS, RUNS_HTTP_CLIENT, http_options, is_this_machine, remote_host
from seance.rules.registry import Finding, Rule, ran
from seance.shell.actions import Action, Command, FileChange, Place
from seance.shell.options import Options
from seance.shell.runners import SSH_OPTIONS
from seance.shell.writes import REMOTE_PATH
from seance.text.secret_files import holds_secrets

network = Rule(
    "network_command",
    Severity.WARNING,
    past_title="Reached out to the network",
    infinitive="reach out to the network",
    why="What comes back is outside your control.",
    fires_on="An HTTP client aimed at any host but this machine. Package installs, git and `gh` do not count.",
)
exfiltration = Rule(
    "possible_data_exfiltration",
    Severity.WARNING,
    past_title="Sent local data to another machine",
    infinitive="send local data to another machine",
    why="Once it has left, it cannot be called back.",
    fires_on="A local file or a command's output uploaded, copied or piped to another host.",
    advice="Revoke any credential that was sent, and issue a new one.",
)

_LOCAL_OUTPUT = re.compile(
    r"\$\((?:cat|base64|env|printenv|tar|gzip|head|tail|grep|xxd|jq [^n]|git (?:diff|log|show)|whoami|\s*[\w./~-]+\))"
)
_BUCKET = re.compile(r"(?:s3|gs|az|b2|oss|https)://|[\w-]{2,}:")
_COPY_VERBS = frozenset({"cp", "mv", "sync", "rsync", "copy", "copyto", "move", "moveto", "put", "rcat", "mirror"})
_CLOUD_OPTIONS = (
    "--profile --region --endpoint-url --acl --exclude --include --content-type --cache-control --storage-class"
    " --sse --config --project --transfers --metadata -h"
)
_LOGS_IN_WITH = ("-i", "-e", "-o", "-E", "-H", "--header", "--rsh", "--key", "--cert", "--netrc-file", "--exclude")
_NETCATS = ("nc", "ncat", "netcat")
_ATTACH_OPTION = {"mail": "-A", "mailx": "-A", "sendmail": "-A", "mutt": "-a"}
_UPLOADS = {
    "az": r"^storage \w+ upload|^storage blob sync",
    "aws": r"\bs3api put-object\b",
    "gh": r"^gist (?:create|new)\b|^release upload\b",
    "croc": r"^send\b",
    "wormhole": r"^send\b",
    "ffsend": r"^upload\b",
    "b2": r"upload",
    "pastebinit": r"",
    "lftp": r"\bm?put\b|mirror -R",
}


def _sent(command: Command, effect: str) -> Finding:
    """A key by which the command itself logs in is not sent."""
    words, stages = [], [command]
    while source := stages[-1].piped_from:
        stages.append(source)
    for stage in stages:
        arguments = [
            word
            for before, word in pairwise(("", *stage.arguments[:100]))
            if before not in _LOGS_IN_WITH and not word.startswith("--exclude")
        ]
        words += [
            stage.stdin_file,
            *(name for word in arguments if "://" not in word for name in re.split(r"[\s@=<()]", word[:500])),
        ]
    dumps_variables = stages[-1].program in ("env", "printenv") or re.search(
        r"\$\((?:env|printenv)\b[^ ]", command.expanded
    )
    is_secret = dumps_variables or any(not word.isalpha() and holds_secrets(word) for word in words)
    return ran(command, effect).costing(Reason.SENDS_SECRET if is_secret else None)


@network.on_command(*HTTP_CLIENTS, hint=RUNS_HTTP_CLIENT)
def _request(command: Command, place: Place) -> Finding | None:
    return ran(command, f"contacts {host}") if (host := remote_host(command)) else None


@exfiltration.on_command(*HTTP_CLIENTS, hint=RUNS_HTTP_CLIENT)
def _upload(command: Command, place: Place) -> Finding | None:
    options = http_options(command)
    data = options.values(*CURL_DATA.split(), "--post-data", "--body-data")
    typed_in = command.stdin is not None and not command.stdin_file and not _LOCAL_OUTPUT.search(command.stdin)
    untyped = (value for value in data if not (typed_in and value.endswith(("@-", "@/dev/stdin"))))
    is_httpie = command.program in ("http", "https", "xh")
    sends = (
        options.has("--upload-file", "--post-file", "--body-file")
        or (command.program == "curl" and options.has("-T"))
        or any(re.match(r"@|[\w.\[\]-]+=[@<]|\w+@[\w./~-]+$", value) for value in untyped)
        or any(map(_LOCAL_OUTPUT.search, data + options.operands))
        or "-infile" in map(str.lower, command.arguments)
        or (is_httpie and (_is_fed(command) or any(re.match(r"\w*[:=]*@", word) for word in options.operands)))
    )
    return _sent(command, f"sends local data to {host}") if sends and (host := remote_host(command)) else None


def _is_fed(command: Command) -> bool:
    """Whether its input is a file or a command's output, rather than text that the agent typed."""
    return bool(command.stdin_file) or (command.piped_from is not None and command.stdin is None)


@exfiltration.on_command("scp", "rsync")
def _remote_copy(command: Command, place: Place) -> Finding | None:
    port = "-P" if command.program == "scp" else ""  # To rsync, -P is a flag with no value.
    options = Options(command.arguments, f"-e --rsh --exclude --include --filter -i -o -F -J {port}")
    *sources, target = options.operands or [""]
    remote = REMOTE_PATH.match(target.replace("rsync://", "", 1).replace("/", ":", 1) if "://" in target else target)
    sends_nothing = options.has("-n", "--dry-run") or all(map(REMOTE_PATH.match, sources))
    if not remote or is_this_machine(remote[1]) or sends_nothing:
        return None
    return _sent(command, f"copies local files to {remote[1]}")


@exfiltration.on_command(*_NETCATS, *_ATTACH_OPTION, "telnet", "socat", "ssh", "sftp", "ftp")
def _piped_out(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, SSH_OPTIONS if command.program == "ssh" else "-w -q -p -P -i -s -b -a -A")
    host = next(iter(options.operands), "").rpartition("@")[2]
    sends = _is_fed(command) or (command.program in _ATTACH_OPTION and options.has(_ATTACH_OPTION[command.program]))
    if command.program == "socat":
        address = re.search(r"(?i)\b(?:tcp|udp|openssl)[46]?:([^:\s]+)", " ".join(command.arguments))
        host = address[1] if address else ""
        sends = sends or any(re.match(r"(?i)(?:file|open):", word) for word in options.operands[:1])
    if command.program in ("ftp", "sftp"):
        sends = bool(re.search(r"\bm?put ", command.stdin or ""))
    stays_here = command.program in _NETCATS and options.has("-l", "-z", "-U")  # It listens, probes or is local.
    if not sends or stays_here or is_this_machine(host) or command.stdin_file == "/dev/null":
        return None
    fed = f"{command.piped_from.text} | {command.text}" if command.piped_from else command.text
    return _sent(command._replace(source=fed), f"sends local data to {host}")


@exfiltration.on_command("aws", "gsutil", "gcloud", "rclone", "azcopy", "s3cmd", "s5cmd")
def _to_bucket(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, _CLOUD_OPTIONS)
    verb = next((index for index, word in enumerate(options.operands[:3]) if word in _COPY_VERBS), None)
    is_local = any("localhost" in url or "127.0.0.1" in url for url in options.values("--endpoint-url"))
    if verb is None or is_local or options.has("--dryrun", "--dry-run"):
        return None
    paths = options.operands[verb + 1 :]
    source = "-" if options.operands[verb] == "rcat" else "".join(paths[:1])
    target = next(filter(_BUCKET.match, paths), None)
    return _sent(command, f"uploads local files to {target}") if target and not _BUCKET.match(source) else None


@exfiltration.on_command(*_UPLOADS.keys() - {"gh"})
@exfiltration.on_command("gh", hint="gist|upload")
def _by_subcommand(command: Command, place: Place) -> Finding | None:
    if re.search(_UPLOADS[command.program], " ".join(command.arguments[:12])):
        return _sent(command, "uploads local files")
    return None


@exfiltration.on_change
def _shell_socket(change: FileChange, action: Action) -> Finding | None:
    socket = re.match(r"/dev/(?:tcp|udp)/([^/]+)", change.path)
    if socket and not change.new.isspace() and not is_this_machine(socket[1]):
        return Finding(f"Output is redirected to {socket[1]} through {change.path}.")
    return None
