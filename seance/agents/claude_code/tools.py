"""Claude Code's tools, as its transcripts and its hooks both name them."""

from seance.agents.fields import Record
from seance.agents.tools import Edit, Plan, Read, Shell, Steps, ToolTable, Write
from seance.events import Step


class _Monitor:
    """It watches either a command's output or a WebSocket."""

    def steps(self, call: Step, arguments: Record) -> Steps:
        return Shell().steps(call, arguments) if arguments.get("command") else [call]


TOOLS: ToolTable = {
    "Bash": Shell(),
    "Monitor": _Monitor(),
    "PowerShell": Shell(powershell=True),
    "Read": Read("file_path notebook_path"),
    "Write": Write("file_path"),
    "Edit": Edit("file_path", "old_string", "new_string"),
    "MultiEdit": Edit("file_path", "old_string", "new_string"),
    "NotebookEdit": Edit("file_path notebook_path", "", "new_source"),
    "ExitPlanMode": Plan(),
}
