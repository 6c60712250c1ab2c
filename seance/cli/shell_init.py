import click
from click.shell_completion import get_completion_class

from seance.configuration import settings_in_force
from seance.paths import wrappers_folder
from seance.setup.shells import SHELLS, init_code
from seance.setup.wrapping import wrapped_agents

# zsh can complete only after compinit, and bash only when it was built to.
_ONLY_IF = {"zsh": "(( $+functions[compdef] ))", "bash": "type complete >/dev/null 2>&1"}


@click.command(epilog='Example, in ~/.bashrc: eval "$(seance-monitor shell-init bash)"')
@click.argument("shell", type=click.Choice(SHELLS))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the code that keeps our wrappers first on PATH, and tab completion."""
    settings, mistake = settings_in_force()
    if mistake:
        click.echo(f"seance-monitor: {mistake}", err=True)
    print(init_code(shell, wrappers_folder(), wrapped_agents(settings)))
    if completion := get_completion_class(shell):
        source = completion(ctx.find_root().command, {}, "seance-monitor", "_SEANCE_MONITOR_COMPLETE").source()
        print(f"if {_ONLY_IF[shell]}; then\n{source}\nfi" if shell in _ONLY_IF else source)
