"""Claude Code's tools, as its transcripts and its hooks both name them."""

from seance.agents.tools import Edit, Named, Read, Shell, ToolTable, Write
from seance.events import PROPOSE_PLAN

TOOLS: ToolTable = {
    "Bash": Shell(),
    "Monitor": Shell(),
    "PowerShell": Shell(powershell=True),
    "Read": Read("file_path notebook_path"),
    "Write": Write("file_path"),
    "Edit": Edit("file_path", "old_string", "new_string"),
    "MultiEdit": Edit("file_path", "old_string", "new_string"),
    "NotebookEdit": Edit("file_path notebook_path", "", "new_source"),
    "ExitPlanMode": Named(PROPOSE_PLAN),
}
