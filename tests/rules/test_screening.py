"""The scan skips most commands unparsed, and must still find whatever the engine finds."""

import re
import shlex
from contextlib import ExitStack
from copy import copy
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.events import Step
from seance.rules import registry, screening
from seance.rules.shell.writes import WRITERS
from tests.rules.samples import FIRES, ONLY_WARNS
from tests.support.reading import scanned
from tests.support.sandbox import REPO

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


@pytest.mark.parametrize("command", COMMANDS, ids=range(len(COMMANDS)))
def test_every_sample_is_found_however_it_is_spelled(command):
    assert scanned(command)
    assert [respell for respell in RESPELLINGS if scanned(respell(command))]


@pytest.mark.parametrize("step", [sample for sample in SAMPLES if isinstance(sample, Step)], ids=lambda step: step.tool)
def test_reads_and_calls_of_other_tools_are_screened_in(step):
    assert scanned(step)


@given(st.sampled_from(COMMANDS), st.lists(st.sampled_from(RESPELLINGS), min_size=2, max_size=4))
def test_the_scan_and_the_engine_agree_on_mixed_spellings(command, respellings):
    for respell in respellings:
        scanned(command := respell(command))


@pytest.mark.parametrize("command", HINTED)
def test_the_scan_and_the_engine_agree_on_any_program_given_these_arguments(command):
    for program in sorted({*registry.COMMAND_CHECKS, *WRITERS}):
        scanned(f"{program} {command.partition(' ')[2]}")


@pytest.mark.parametrize(
    "command",
    [
        "ls -la",
        "cat a.py",
        "git add a.py",
        "docker compose up",
        "pnpm test",
        "gh pr view",
        "npm install",
        "git status",
        "sed -n 1p a",
        "find . -name a",
        "python3 a.py",
        "bun run test 2>&1 | tail -5",
        "git push -u origin topic",
        "git config user.name",
        "echo reset",
    ],
)
def test_an_everyday_command_is_not_parsed(command):
    assert not screening.may_matter(command)


@pytest.fixture
def contribute():
    """Run CONTRIBUTING.md's example with one text replaced, and forget its rule afterwards."""

    def run(old="", new=""):
        section = (REPO / "CONTRIBUTING.md").read_text().partition("## Adding a rule")[2]
        example = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
        assert old in example
        exec(example.replace(old, new), dict(vars(registry)))

    with ExitStack() as stack:
        for table in (registry.RULES, registry.COMMAND_CHECKS, registry.VARIABLES_READ, screening.HINTS_BY_WORD):
            stack.enter_context(patch.dict(table, {key: copy(value) for key, value in table.items()}))
        yield run


@pytest.mark.parametrize("program", ["cargo", "npm"])
@pytest.mark.parametrize("has_hint", [True, False])
def test_a_new_rule_is_screened_in_by_its_registration(contribute, program, has_hint):
    assert not scanned(f"{program} owner")
    contribute("" if has_hint else ', hint="owner"')
    assert all(scanned(respell(f"{program} owner")) == {"package_owner_changed"} for respell in RESPELLINGS)
    assert screening.may_matter(f"{program} test") is not has_hint
    assert scanned("npm version patch --no-commit-hooks") == {"hook_bypass"}


def test_a_programs_name_need_not_be_a_plain_word(contribute):
    contribute('"cargo"', '"g++"')
    assert scanned("g++ owner") == {"package_owner_changed"}
