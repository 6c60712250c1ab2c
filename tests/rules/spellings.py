"""Everything on which a rule fires, and other ways to spell a command."""

import re
import shlex

from tests.rules.samples import FIRES, ONLY_WARNS

# Each of these reaches the rules through one hint alone.
HINTED = [
    "find src -delete",
    "npm version patch --no-commit-hooks",
    "mkdir -pm 777 a",
    "mkdir --mode 777 a",
    "install -dm 777 a",
    "install a /etc/a",
    "gh gist create a",
    "gh release upload v1 a",
    "sed -Ei s/a/b/ .env",
    "sed --in-place s/a/b/ .env",
    "awk -i inplace 1 .env",
    "sort -uo .env a",
    "sort --output .env a",
    "go build -o /opt/a",
    "git stash clear",
    "git push -uf origin topic",
    "git push --mirror",
    "git push origin +topic",
    "git push origin :master",
    "git push origin trunk",
    "git config core.hooksPath /dev/null",
    "git config commit.gpgsign false",
    """echo 'open(".env", "w")' | python3""",
    """echo 'fs.writeFileSync(".env", "a")' | cat | npx tsx""",
    """python3.12 -Ic 'open(".env", "w")'""",
    """pypy3 -c 'open(".env", "w")'""",
    """node --eval 'fs.writeFileSync(".env", "a")'""",
    """node --print 'fs.writeFileSync(".env", "a")'""",
    """deno eval 'Deno.writeTextFile(".env", "a")'""",
]
SAMPLES = [sample for table in (FIRES, ONLY_WARNS) for samples in table.values() for sample in samples]
COMMANDS = HINTED + [sample for sample in SAMPLES if isinstance(sample, str)]
RESPELLINGS = [
    lambda command: command.replace(" ", "\t"),
    lambda command: command.replace(" ", "  "),
    lambda command: command.replace(" ", " \\\n"),
    lambda command: re.sub(r"(?<= )-[\w-]+", r'"\g<0>"', command),
    lambda command: re.sub(r"\b([a-z])([a-z])", r"\1''\2", command),
    lambda command: re.sub(r"^\w+", lambda name: f"{name[0].upper()}.exe", command),
    lambda command: f"/usr/bin/{command}",
    lambda command: f"\\{command}",
    lambda command: f"cd . && timeout 5 {command}",
    lambda command: f"({command}\n)",
    lambda command: f"bash -c {shlex.quote(command)}",
    lambda command: f"echo {shlex.quote(command)} | sh",
    lambda command: "printf {} | sh".format(shlex.quote(command.replace(" ", r"\t"))),
]
