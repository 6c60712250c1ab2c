"""The reference pages against the code. `make golden` rewrites the tables that stand between two comments."""

import re
import tomllib
from collections import defaultdict

import pytest

from seance.agents import CLIENT_IDS, all_clients
from seance.paths import Home
from seance.settings import Settings, SettingsError, parse_settings
from tests.golden.test_golden import EXPECTED, UPDATING, stored
from tests.support.sandbox import REPO

REFERENCE = REPO / "docs/reference"
KEYED_BY_DATA = ("args", "tools", "added_tools", "removed_tools")  # Their keys are the names in a log.


class AskedVariables(defaultdict):
    """An empty environment that remembers which names it was asked for."""

    def get(self, name, default=None):
        return self[name]


def table(heading, rows):
    lines = [f"| {' | '.join(row)} |\n" for row in (heading, *rows)]
    return "".join([lines[0], "|---" * len(heading) + "|\n", *lines[1:]])


def code(names):
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def logs_row(client):
    variables = AskedVariables(str)
    roots = client.roots(Home("~", variables))
    return code([client.id]), code(roots), code(name for name in variables if name and not name.startswith("XDG_"))


def hooks_row(client):
    hooks = client.hooks()
    path = hooks.placement(Home("~", {}), "").path
    return client.name, code([path]), "asks" if hooks.can_ask else "denies", "yes" if hooks.sending_back("") else "no"


def check_table(page, name, content):
    path = REFERENCE / page
    before, old, after = re.fullmatch(rf"(?s)(.*<!--{name}-->\n\n)(.*)(\n<!--/{name}-->.*)", path.read_text()).groups()
    if UPDATING:
        path.write_text(before + content + after)
    assert UPDATING or old == content, "Run `make golden`."


def test_the_rules_table(box):
    check_table("rules.md", "rules", box.run("rules", "--markdown").stdout)


def test_the_clients_tables():
    check_table("clients.md", "logs", table(("Id", "Its logs are under", "Or under"), map(logs_row, all_clients())))
    guarded = [hooks_row(client) for client in all_clients() if client.hooks()]
    check_table("clients.md", "hooks", table(("Client", "Our hook is in", "The guard", "`verify_done`"), guarded))


def toml_examples():
    return list(map(tomllib.loads, re.findall(r"(?s)```toml\n(.*?)```", (REFERENCE / "settings.md").read_text())))


def allowed_keys(*path):
    """The complaint about an unknown key lists the known ones."""
    values = {"unknown": 0}
    for name in reversed(path):
        values = {name: values}
    with pytest.raises(SettingsError) as complaint:
        parse_settings(values, CLIENT_IDS)
    return set(str(complaint.value).partition("Allowed here: ")[2].split(", "))


def test_every_setting_is_shown_with_its_default():
    defaults, others = toml_examples()
    assert {*defaults, *others} == allowed_keys()
    assert {name: set(keys) for name, keys in defaults.items()} == {name: allowed_keys(name) for name in defaults}
    settings = parse_settings(defaults, CLIENT_IDS)
    assert settings._replace(guard=()) == Settings()
    assert settings.guard_action("", "") == Settings().guard_action("", "")


def test_every_setting_of_an_agent_or_a_rule_is_shown():
    defaults, others = toml_examples()
    parse_settings(others, CLIENT_IDS)
    assert set(others["ignore"]) == allowed_keys("ignore")
    assert set(others["rules"]["destructive_command"]) == allowed_keys("rules", "destructive_command")
    assert {*others["agents"]["aider"], *defaults["status"]} == allowed_keys("agents", "aider")


def fields_in(value):
    if isinstance(value, list):
        return {field for item in value for field in fields_in(item)}
    if not isinstance(value, dict):
        return set()
    inner = [item for name, item in value.items() if name not in KEYED_BY_DATA]
    return {name for name in value if ":" not in name and name not in CLIENT_IDS} | fields_in(inner)  # ":" marks a pin.


@pytest.mark.parametrize("output", sorted({path.stem for path in EXPECTED.iterdir()} - {"analysis"}))
def test_every_field_of_a_golden_output_is_documented(output):
    value, pages = stored(output), ["agentbench.md" if output in ("diff", "export") else "json.md"]
    if output.startswith("observe"):  # Each of these files holds several outputs, under the test's own names.
        value, pages = list(value.values()), [*pages, "observer.md"]
    documented = {word for page in pages for word in re.findall(r"`(\w+)`", (REFERENCE / page).read_text())}
    assert fields_in(value) - documented == set()


def test_every_route_is_documented():
    routes = re.findall(r'"(/api/[\w/-]+)"', (REPO / "seance/web/routes.py").read_text())
    assert set(routes) == set(re.findall(r"`(/api/[\w/-]+)`", (REFERENCE / "json.md").read_text()))
