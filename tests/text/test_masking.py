"""Masking: a secret goes wherever it stands, and ordinary text stays."""

import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.text import clean, clean_json, clean_name
from seance.text.credentials import find_in_command
from seance.text.masking import mask_part
from tests.support.records import SESSION, secret
from tests.support.secret_places import PLACES, QUOTED_PLACES

ALNUM, HEX = string.ascii_letters + string.digits, string.hexdigits[:16]
ALPHABETS = [ALNUM, HEX, ALNUM + "+/", ALNUM + "-_", string.ascii_lowercase, string.ascii_uppercase + "234567"]
COMMIT = secret(40, HEX)
ORDINARY = [
    f"git checkout {COMMIT} && git diff {COMMIT}..{COMMIT}",
    f"https://github.com/acme/shop/commit/{COMMIT}",
    f"uses: actions/checkout@{COMMIT}",
    f"Committed as `{COMMIT}`.",
    "git config --global credential.helper store && vault login -method=oidc && cat auth.py | base64",
    "| password | string | The token for the API is in the vault. |",
    f"docker pull shop@sha256:{secret(64, HEX)}",
    f"git push origin claude/fix-login-{secret(24)}",
    f"seance-monitor export claude-code:{SESSION} opencode:ses_{secret(26)} codebuff:2026-12-01T09-00-00.000Z",
    f"Session: {SESSION}, call toolu_{secret(24)}, alert {secret(12, HEX)}",
    f"rm -rf /tmp/build-{secret(20)} dist/index-{secret(20)}.js",
    "mkdir -p src/auth && ssh -p 2222 host && docker run -p 8080:80 -u 1000:1000 -t shop",
    "PWD=/Users/Ann TOKEN_LIMIT=4096 SECRET_NAME=db make && pwd && sorted(rows, key=len)",
    "cargo publish -p shop-core && npm install jwt decode",
    "mysql -u root -p shop && date -u +%s",
    'grep -rn "password=" src && rm -rf "build"',
    'TOKEN=$(gh auth token) && curl -H "Authorization: Bearer $TOKEN" http://localhost:3000/@vite/client',
    "deploy --token $TOKEN --password-file secrets.txt --private-key ~/.ssh/deploy",
    "source .env && NODE_ENV=test npm test > out.txt",
    "pytest tests/test_auth.py::test_token_refresh_after_401 -k password",
    "client = Client(api_key=api_key, token=self.token, max_tokens=4096)",
    "function login(password: string, token: Token) {",
    "--- PASS: TestParseHTTP2Headers (0.01s)",
    "The token is refreshed hourly, and the key: it is cached. Reset your password to continue.",
    "x86_64-unknown-linux-gnu XMLHttpRequestEventTarget libssl3_3.0.11-1ubuntu2 20261201090000_add_users",
]


def shows(text, value):
    return any(value[start : start + 6] in text for start in range(len(value) - 5))


def values(alphabets, lengths, times=1):
    chance = random.Random(21)
    return ["".join(chance.choices(letters, k=n)) for letters in alphabets for n in lengths for _ in range(times)]


@pytest.mark.parametrize("place", PLACES + QUOTED_PLACES)
def test_a_value_in_a_secrets_place_goes_whatever_it_looks_like(place):
    weak = ["huntertwo", "90210417", "Tr0ub4dor", "wp@x/y#z!q%7"]
    spaced = ["horse battery staple", "ab;cd&ef|gh (ij), kl"] if place in QUOTED_PLACES else []
    for value in [*values(ALPHABETS, (8, 20, 64)), secret(390), *weak, *spaced]:
        for lines in (False, True):
            cleaned = clean(place.replace("§", "x" + value), lines=lines)
            assert not shows(cleaned, value), cleaned
            assert clean(cleaned, lines=lines) == cleaned


@pytest.mark.parametrize("place", PLACES + QUOTED_PLACES)
def test_no_cut_lets_the_start_of_a_secret_out(place):
    text = place.replace("§", "huntertwo")
    assert not any("hun" in clean(text, limit) for limit in range(len(text)))


@pytest.mark.parametrize(
    "place",
    [
        *("./deploy §", "git pull; MAILGUN=§ make", "curl https://hooks.test/in?to=§", "printf a\\n§"),
        *("Use §.", "Use `§`.", "§ is for staging", "For GitHub use §", "git status\n§"),
    ],
)
def test_a_long_random_word_goes_wherever_it_stands(place):
    assert [v for v in values(ALPHABETS, (32, 40, 64), 12) if shows(clean(place.replace("§", v)), v)] == []


@pytest.mark.parametrize("before", ["\\n", "%20", "x", "/srv/", "commit "])
@pytest.mark.parametrize("prefix", ["ghp_", "glpat-", "bot12345678:"])
def test_a_known_shape_goes_wherever_it_starts(before, prefix):
    for gate in (clean, clean_name):
        assert not shows(gate(before + prefix + secret()), secret())


def test_a_random_key_is_not_taken_for_words():
    keys = ["AK" + "IA" + value for value in values(ALPHABETS[-1:], [16], 300)]
    keys += ["API_TOKEN=" + value for value in values([*ALPHABETS, string.ascii_lowercase + string.digits], [32], 40)]
    assert sum(not find_in_command(key) for key in keys) <= 2  # Now and then one spells a placeholder, such as TODO.
    assert all(clean(key).endswith("[masked]") for key in keys)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays_readable(text):
    assert clean(text) == text
    assert find_in_command(text) == []


def test_commands_made_of_ordinary_words_stay_readable():
    chance, words = random.Random(21), sorted(name for name in dir(pytest) + dir(random) if name.isalpha())
    for _ in range(500):
        name = chance.choice(["-", "_", "/", ".", ""]).join(chance.sample(words, 4)) + chance.choice(["", "2", "-v10"])
        text = chance.choice(["git switch -c {}", "npm run {} -- --watch", "rg -n '{}' src", "make {}"]).format(name)
        assert clean(text) == text


@pytest.mark.parametrize("text", ["TOKEN=abc&&{}", "TOKEN=abc;{}", 'TOKEN="abc$({})"', "cat >.env <<E\nA=1\nE\n{}"])
def test_a_mask_hides_no_command(text):
    assert "rm -rf src" in clean(text.format("rm -rf src"))


def test_a_part_of_a_command_is_masked_as_in_the_whole_but_still_shows_what_ran():
    assert mask_part("sudo echo A=huntertwo", "sudo echo A=huntertwo > .env") == "sudo echo A=[masked]"
    assert mask_part("sudo echo huntertwo", "sudo  echo huntertwo | chpasswd") == "sudo echo [masked]"
    assert mask_part("rm -rf src", "cat > .env <<E\nA=$(rm -rf src)\nE") == "rm -rf src"


def test_a_key_names_the_json_value_under_it():
    hidden = {"password": "two words", "pin": {"passcode": 9021}, "argv": ["--token", "huntertwo"]}
    hidden["env"] = [{"name": "API_KEY", "value": "huntertwo"}]
    assert json.dumps(clean_json(hidden)).count('"[masked]"') == 4
    kept = {"task_id": secret(), "filePath": secret(), "max_tokens": 4096, "key": "Enter", "token": "$TOKEN"}
    assert clean_json(kept) == kept


PIECES = [
    *"\"'`\\ \n=:@/&;,|>",
    "token",
    "password",
    "--token ",
    "://",
    "[masked]",
    ".env",
    "echo ",
    "a",
    secret(),
    COMMIT,
]


@given(
    st.lists(st.sampled_from(PIECES + PLACES), max_size=10).map("".join), st.none() | st.integers(0, 80), st.booleans()
)
def test_cleaning_again_changes_nothing(text, limit, lines):
    cleaned = clean(text, limit, lines=lines)
    assert clean(cleaned, limit, lines=lines) == cleaned
