"""The scan skips most commands unparsed, and must still find whatever the engine finds."""

import re
from contextlib import ExitStack
from copy import copy
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.events import Step
from seance.rules import registry
from seance.shell import screening
from seance.shell.writes import WRITERS
from tests.rules.spellings import COMMANDS, HINTED, RESPELLINGS, SAMPLES
from tests.support.reading import scanned
from tests.support.sandbox import REPO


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
        for table in (registry.RULES, registry.COMMAND_CHECKS, screening.HINTS_BY_WORD):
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
