import re
import subprocess
import sys

LOOK_FOR_LOGS = """
import sys
from seance.paths import Home
from seance.sessions.discovery import Discovery

assert not list(Discovery(Home(sys.argv[1], {}), {}).logs())
print(*sys.modules)
"""


def test_a_client_that_is_not_installed_loads_no_parser_hooks_or_database(box):
    loaded = subprocess.check_output([sys.executable, "-c", LOOK_FOR_LOGS, box.home], text=True).split()
    parts = {name.rpartition(".")[2] for name in loaded if re.match(r"seance\.agents\.(?!base\.)", name)}
    assert {"claude_code", "cursor", "copilot"} <= parts
    assert parts.isdisjoint({"parser", "parsers", "hooks", "tools", "database", "sqlite"})
