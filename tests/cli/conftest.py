import shlex
import subprocess

import pytest

from tests.support.records import Claude
from tests.support.sandbox import AS_ORDINARY_USER, COMMAND, append


@pytest.fixture
def log(box):
    log = Claude(box.home)
    append(log.path, *log.ran("sudo ls"))
    return log


@pytest.fixture
def shell(box, log):
    """Runs a line of Bash in which `sm` is the command and `$LOG` is a log with one critical alert."""

    def run(line, code=0):
        script = f'set -o pipefail; sm() {{ {shlex.join(COMMAND)} "$@"; }}; {line}'
        variables = box.variables | {"LOG": str(log.path)}
        done = subprocess.run(
            [*AS_ORDINARY_USER, "bash", "-c", script], env=variables, capture_output=True, text=True, timeout=120
        )
        assert "Traceback" not in done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    yield run
    subprocess.run(["chmod", "-R", "u+rwX", box.home], check=True)
