"""The command that a container tool runs inside a container."""

from seance.shell.actions import Command, Machine
from seance.shell.options import Options

CONTAINER_TOOLS = frozenset({"docker", "podman", "nerdctl", "docker-compose", "podman-compose", "kubectl", "oc"})
_GROUPS = ("compose", "container")
_MOUNTS = ("-v", "--volume", "--mount", "--volumes-from")
_VALUED = (
    f"{' '.join(_MOUNTS)} -e --env --env-file -u --user -w --workdir -f --file -p --publish --project-name --profile"
    " --project-directory --index -H --host --context --config --name --network --net --entrypoint --platform --pull"
    " -l --label -m --memory --cpus --add-host --link -h --hostname --cap-add --security-opt --gpus --tmpfs --restart"
    " -n --namespace -c --container --kubeconfig --image"
)


def command_in_container(command: Command) -> tuple[tuple[str, ...], Machine] | None:
    """The words after `exec` or `run` and the container's name, and what kind of container that is."""
    verb, *rest = _operands(command.arguments) or [""]
    is_service = verb == "compose" or command.program.endswith("-compose")
    if verb in _GROUPS:
        verb, *rest = _operands(rest) or [""]
    if verb not in ("exec", "run"):
        return None
    options = Options(rest, _VALUED, stop_at_operand=True)
    words = options.operands[1:]
    if command.program in ("kubectl", "oc") or words[:1] == ["--"]:
        words = _operands(words)
    if entrypoint := options.value("--entrypoint"):
        words = [entrypoint, *words]
    holds_data = verb == "exec" or is_service or options.has(*_MOUNTS)
    return tuple(words), Machine.CONTAINER if holds_data else Machine.THROWAWAY


def _operands(arguments: list[str] | tuple[str, ...]) -> list[str]:
    return Options(arguments, _VALUED, stop_at_operand=True).operands
