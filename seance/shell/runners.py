"""Programs that run another command, and what that command is."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from seance.shell.actions import Command, Machine
from seance.shell.launchers import launched_by
from seance.shell.options import Options
from seance.shell.screening import screen_in

SHELLS = frozenset({"bash", "sh", "zsh", "dash", "ksh", "ash", "fish"})
ASSIGNMENT = re.compile(r"([A-Za-z_]\w{0,200})=(.*)", re.DOTALL)
SSH_OPTIONS = "-i -p -o -l -F -J -L -R -D -b -c -E -S -W"
_UNKNOWN_INPUT = "$INPUT"

# program -> (its options that take a value, how many operands of its own come first)
_PREFIXES = {
    "sudo": ("-u -g -p -C -D -R -T -U -h --user --group --prompt --chdir", 0),
    "doas": ("-u -C", 0),
    "pkexec": ("--user", 0),
    "run0": ("-u --user", 0),
    "env": ("-u -C --unset --chdir", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "taskset": ("", 1),
    "chrt": ("", 1),
    "faketime": ("", 1),
    "gosu": ("", 1),
    "su-exec": ("", 1),
    "strace": ("-o -e -s -p -u -E -P", 0),
    "ltrace": ("-o -e -s -p -u", 0),
    "xvfb-run": ("-s -n -f -e -w", 0),
    "systemd-run": ("-p -u -E --property --unit --setenv", 0),
    "proxychains": ("-f", 0),
    "proxychains4": ("-f", 0),
    "caffeinate": ("-t -w", 0),
    "chroot": ("", 1),
    "watch": ("-n --interval", 0),
    "exec": ("-a", 0),
    "sshpass": ("-p -f", 0),
    **dict.fromkeys(("nohup", "setsid", "command", "builtin", "busybox", "cross-env", "noglob"), ("", 0)),
    **dict.fromkeys(("chronic", "unbuffer", "eatmydata", "fakeroot", "torsocks", "valgrind", "prlimit"), ("", 0)),
    **dict.fromkeys(("dbus-run-session", "systemd-inhibit", "firejail", "unshare", "rlwrap", "snip"), ("", 0)),
}
# program -> its options whose value is a script
_SCRIPT_OPTIONS = {
    **dict.fromkeys(("su", "runuser", "script"), "-c --command"),
    "nix-shell": "--run --command",
}

screen_in(["rtk"], hint=r"\sread\s")  # It stands for `cat`, which the command does not name.

CONTAINER_TOOLS = frozenset({"docker", "podman", "nerdctl", "docker-compose", "podman-compose", "kubectl", "oc"})
_CONTAINER_GROUPS = ("compose", "container")
_MOUNTS = ("-v", "--volume", "--mount", "--volumes-from")
_CONTAINER_VALUED = (
    f"{' '.join(_MOUNTS)} -e --env --env-file -u --user -w --workdir -f --file -p --publish --project-name --profile"
    " --project-directory --index -H --host --context --config --name --network --net --entrypoint --platform --pull"
    " -l --label -m --memory --cpus --add-host --link -h --hostname --cap-add --security-opt --gpus --tmpfs --restart"
    " -n --namespace -c --container --kubeconfig --image"
)


class Inner(NamedTuple):
    """Either the words of a command or the text of a script."""

    words: tuple[str, ...] = ()
    script: str = ""
    cwd: str = ""
    powershell: bool = False
    machine: Machine | None = None  # None if it runs where its runner does


def inner_commands(command: Command) -> Iterator[Inner]:
    program, arguments = command.program, command.arguments
    if program in _PREFIXES:
        valued, own = _PREFIXES[program]
        options = Options(arguments, valued, stop_at_operand=True)
        if not (program == "command" and options.has("-v", "-V")):
            cwd = options.value("--chdir") or (options.value("-C") if program == "env" else "")
            words = options.operands[own:]
            if program == "flock" and words[:1] in (["-c"], ["--command"]):
                del words[0]
            yield _words_or_script(words, cwd) if program in ("flock", "watch", "env") else Inner(tuple(words), cwd=cwd)
    elif launched := launched_by(command):
        yield Inner(launched)
    elif program in SHELLS:
        yield from _shell_script(command)
    elif names := _SCRIPT_OPTIONS.get(program):
        yield Inner(script=Options(arguments, names).value(*names.split()))
    elif program == "git":
        yield from (Inner(script=script, cwd=command.cwd) for script in _run_by_git(command))
    else:
        yield from _other_runners(command)


def _words_or_script(words: Sequence[str], cwd: str = "") -> Inner:
    """For a runner that takes a whole command line as one word too."""
    is_script = len(words) == 1 and " " in words[0]
    return Inner(script=words[0], cwd=cwd) if is_script else Inner(tuple(words), cwd=cwd)


def _behind_rtk(arguments: Sequence[str]) -> Inner:
    """rtk shortens a command's output. Most of its subcommands are the names of the programs that they run."""
    match words := Options(arguments, stop_at_operand=True).operands:
        case "proxy" | "run" | "err" | "test" | "summary", *rest:
            return _words_or_script(Options(rest, stop_at_operand=True).operands)
        case "read", *rest:
            return Inner(("cat", *rest))
    return Inner(tuple(words))


def _other_runners(command: Command) -> Iterator[Inner]:
    program, arguments = command.program, command.arguments
    if program == "ssh":
        words = Options(arguments, SSH_OPTIONS, stop_at_operand=True).operands[1:]
        yield Inner(script=" ".join(words) or command.stdin or "", machine=Machine.REMOTE)
    elif program == "rtk":
        yield _behind_rtk(arguments)
    elif program == "nix" and (flag := next((word for word in arguments if word in ("-c", "--command")), "")):
        yield Inner(arguments[arguments.index(flag) + 1 :])
    elif program == "eval":
        yield Inner(script=" ".join(arguments))
    elif program == "trap" and len(arguments) > 1:
        yield Inner(script=arguments[0])
    elif program in ("powershell", "pwsh", "cmd"):
        rest = [word.lower() in ("-c", "-command", "/c") for word in arguments]
        yield Inner(script=" ".join(arguments[rest.index(True) + 1 :]) if any(rest) else "", powershell=True)
    elif program in ("xargs", "parallel"):
        yield from _xargs(command)
    elif program == "find":
        yield from _find(arguments)
    elif program == "mix" and arguments[:1] == ("do",):
        tasks = re.split(r", | \+ ", " ".join(arguments[1:100]))
        yield from (Inner(("mix", *task.split())) for task in tasks)
    elif program in CONTAINER_TOOLS:
        if found := command_in_container(command):
            yield Inner(found[0], machine=found[1])
    else:
        yield from _on_a_platform(command)


def _on_a_platform(command: Command) -> Iterator[Inner]:
    """These programs run a command beside an application that is deployed."""
    if command.program == "heroku" and command.arguments[:1] == ("run",):
        words = Options(command.arguments[1:], "-a --app -r --remote -e --env -s --size", stop_at_operand=True).operands
        yield Inner(script=words[0] if len(words) == 1 else shlex.join(words), machine=Machine.REMOTE)
    elif command.program in ("fly", "flyctl", "gcloud", "vagrant") and "ssh" in command.arguments:
        script = Options(command.arguments, "-C -c --command").value("-C", "-c", "--command")
        yield Inner(script=script, machine=Machine.REMOTE)


def _shell_script(command: Command) -> Iterator[Inner]:
    options = Options(command.arguments, "-o -O --rcfile", stop_at_operand=True)
    if options.has("-c"):
        yield Inner(script="".join(options.operands[:1]))
    elif command.stdin and (not options.operands or options.has("-s")) and not options.has("-n"):
        yield Inner(script=command.stdin)


def _run_by_git(command: Command) -> list[str]:
    if command.verb == "rebase":
        return Options(command.arguments, "-x --exec").values("-x", "--exec")
    action, *rest = Options(command.arguments, stop_at_operand=True).operands or [""]
    if (command.verb, action) not in (("submodule", "foreach"), ("bisect", "run")):
        return []
    words = Options(rest, stop_at_operand=True).operands
    return words if len(words) == 1 else [shlex.join(words)]  # Git hands a single word to the shell.


def _xargs(command: Command) -> Iterator[Inner]:
    options = Options(command.arguments, "-I -n -P -L -d -a -s -E -j --max-args --max-procs", stop_at_operand=True)
    source = command.piped_from
    if source and source.program == "find":
        inputs = found_paths(source.arguments)
    else:
        inputs = command.stdin.split()[:100] if command.stdin else [_UNKNOWN_INPUT]
    marker = options.value("-I") or "{}"
    if any(marker in word for word in options.operands):
        yield from (Inner(tuple(word.replace(marker, item) for word in options.operands)) for item in inputs)
    elif options.operands:
        yield Inner((*options.operands, *inputs))


def _find(arguments: tuple[str, ...]) -> Iterator[Inner]:
    for index, word in enumerate(arguments[:200]):
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            words = list(takewhile(lambda word: word not in (";", "+"), arguments[index + 1 :]))
            for path in found_paths(arguments):
                yield Inner(tuple(word.replace("{}", path) for word in words))


def found_paths(arguments: tuple[str, ...]) -> list[str]:
    """Globs for what a `find` matches: each start folder with each name that it asks for."""
    words = [word for word in arguments[:200] if word not in ("-L", "-H", "-P")]
    folders = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words)) or ["."]
    names = [
        words[index + 1].removeprefix("./")
        for index, word in enumerate(words[:-1])
        if word in ("-name", "-iname", "-path")
        and words[index - 1] not in ("!", "-not")
        and words[index + 2 : index + 4] != ["-prune", "-o"]
    ]
    return [f"{folder}/**/{name}" for folder in folders[:8] for name in names[:8] or ["*"]]


def command_in_container(command: Command) -> tuple[tuple[str, ...], Machine] | None:
    """The words after `exec` or `run` and the container's name, and what kind of container that is."""
    verb, *rest = _container_operands(command.arguments) or [""]
    is_service = verb == "compose" or command.program.endswith("-compose")
    if verb in _CONTAINER_GROUPS:
        verb, *rest = _container_operands(rest) or [""]
    if verb not in ("exec", "run"):
        return None
    options = Options(rest, _CONTAINER_VALUED, stop_at_operand=True)
    words = options.operands[1:]
    if command.program in ("kubectl", "oc") or words[:1] == ["--"]:
        words = _container_operands(words)
    if entrypoint := options.value("--entrypoint"):
        words = [entrypoint, *words]
    holds_data = verb == "exec" or is_service or options.has(*_MOUNTS)
    return tuple(words), Machine.CONTAINER if holds_data else Machine.THROWAWAY


def _container_operands(arguments: list[str] | tuple[str, ...]) -> list[str]:
    return Options(arguments, _CONTAINER_VALUED, stop_at_operand=True).operands
