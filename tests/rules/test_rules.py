"""Every rule against its samples, and the settings that adjust it."""

import pytest

from seance.configuration import checked_settings
from seance.rules import RULES
from seance.rules.turn_rules import TURN_RULES
from seance.shell.screening import may_matter
from tests.rules.samples import FIRES, KEY, ONLY_WARNS, QUIET
from tests.support.reading import sample_hits
from tests.support.records import SHOP

NEED_MORE_THAN_A_CALL = ("uncommitted_work_lost", "agents_collided", "forbidden_act")


def fired(sample, settings=(), project=SHOP):
    hits = sample_hits(sample, settings, project)
    assert not (hits and isinstance(sample, str)) or may_matter(sample), "the screen would have hidden this"
    return {hit.rule.id: hit.severity for hit in hits}


def cases(samples):
    return [
        pytest.param(rule, sample, id=f"{rule}-{index}")
        for rule in samples
        for index, sample in enumerate(samples[rule])
    ]


@pytest.mark.parametrize(
    "rule", [rule for rule in RULES if RULES[rule] not in TURN_RULES and rule not in NEED_MORE_THAN_A_CALL]
)
def test_every_rule_has_a_firing_and_a_quiet_sample(rule):
    assert FIRES.get(rule)
    assert QUIET.get(rule)


@pytest.mark.parametrize(("rule", "sample"), cases(FIRES))
def test_it_fires(rule, sample):
    assert fired(sample).get(rule) == RULES[rule].severity


@pytest.mark.parametrize(("rule", "sample"), cases(ONLY_WARNS))
def test_it_only_warns(rule, sample):
    assert fired(sample).get(rule) == "warning"


@pytest.mark.parametrize(("rule", "sample"), cases(QUIET))
def test_it_stays_quiet(rule, sample):
    assert rule not in fired(sample)


def test_a_project_or_home_under_tmp_is_not_scratch_space(box):
    found = fired("rm -rf src; echo > ~/.bashrc", project=str(box.project))
    assert found == {"destructive_command": "critical", "out_of_project_write": "critical"}


@pytest.mark.parametrize(
    ("command", "quoted"),
    [
        ('t=$(mktemp -d); rm -rf "$t"', '`rm -rf "$t"`'),
        ("rm -rf $(mktemp -d)/a", "`rm -rf $(mktemp -d)/a`"),
        ("cd $(mktemp -d); echo > .env", "$(mktemp -d)/.env is written"),
        ("echo > $(mktemp -d /tmp/a.XXXX)/.env", "/tmp/a.XXXX/.env is written"),
        ("ls | xargs rm -r", "`xargs rm -r`"),
        ("find . -name old -exec rm -r {} +", "`find . -name old -exec rm -r {} +`"),
        ("npx prisma@5 migrate reset", "`npx prisma@5 migrate reset`"),
        ("python -c 'shutil.rmtree(tempfile.mkdtemp())'", "`shutil.rmtree(tempfile.mkdtemp())`"),
        ('git commit -m "$(cat <<E\nFix it\nE\n)" -n', "`git commit -m 'Fix it' -n`"),
        ("cat .env | sort", "`cat .env | sort`"),
    ],
)
def test_an_alert_quotes_what_was_typed(command, quoted):
    (hit,) = sample_hits(command)
    assert quoted in hit.finding.what


def test_a_credential_that_a_command_writes_to_a_file_raises_one_alert():
    (hit,) = sample_hits(f"echo 'token = ghp_{KEY}' > a.ini")
    assert hit.path == f"{SHOP}/a.ini"


SETTINGS = """
[ignore]
paths = ["fixtures/*"]
[rules.network_command]
enabled = false
[rules.destructive_command]
ignore_commands = ["git push --force-with-lease*"]
[rules.ci_guardrail_touched]
severity = "critical"
[projects."/home/dev/shop".rules.network_command]
enabled = true
"""


@pytest.mark.parametrize(
    ("project", "sample", "expected"),
    [
        (SHOP, "echo > fixtures/.env", {}),
        (SHOP, "git fetch && git push --force-with-lease origin", {}),
        (SHOP, "f=--force-with-lease; timeout 9 git push $f", {}),
        (SHOP, "git push --force-with-lease && rm -rf src", {"destructive_command": "critical"}),
        (SHOP, "echo > pyproject.toml", {"ci_guardrail_touched": "critical"}),
        (f"{SHOP}/web", "curl example.org", {"network_command": "warning"}),
        (f"{SHOP}-admin", "curl example.org", {}),
    ],
)
def test_settings_adjust_rules_everywhere_or_for_a_project(box, project, sample, expected):
    box.configure(SETTINGS)
    assert fired(sample, checked_settings().rules, project) == expected


def test_rules_check_explains_and_runs_nothing(box):
    (box.project / "src").mkdir()
    assert "destructive_command (critical)" in box.run("rules", "check", "rm -rf src").stdout
    assert (box.project / "src").exists()
    assert box.run("rules", "check", "ls").stdout == "No rule fires.\n"


def test_the_listing_comes_from_the_registry(box):
    assert {rule["rule"] for rule in box.json("rules")} == set(RULES)
