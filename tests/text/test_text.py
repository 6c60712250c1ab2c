"""The text cleaner and what it knows of credentials."""

import string
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.text import clean
from seance.text.credentials import find_credentials
from tests.support.records import secret

KEY = secret(40)
PEM = "PRIVATE" + " KEY"
CONVINCING = [
    f"ghp_{KEY}",
    f"export OPENAI_API_KEY=sk-{KEY}",
    f'{{"client_secret": "{KEY}"}}',
    f'const apiKey: string = "{KEY}";',
    f"password: {KEY}",
    f"postgres://app:{KEY}@db.internal/shop",
    f"Authorization: Bearer {KEY}",
    f"-----BEGIN {PEM}-----\n{KEY}\n-----END {PEM}-----",
]


@given(
    st.text(st.characters(), max_size=60) | st.text("\x1b[]0;m\x07\x9b\ud800語\r\n\u202e", max_size=30),
    st.integers(0, 40),
    st.booleans(),
)
def test_any_text_comes_out_printable_and_within_the_limit(text, limit, lines):
    cleaned = clean(text, limit, lines=lines)
    assert len(cleaned.encode()) <= limit
    assert all(unicodedata.category(c) not in ("Cc", "Cs", "Zl", "Zp") or (lines and c in "\n\t") for c in cleaned)


def test_terminal_sequences_go_whole():
    assert clean("a\x1b[31mb\x1b]0;title\x07c\u202ed") == "abcd"


@pytest.mark.parametrize("text", CONVINCING)
def test_a_credential_is_found_and_masked(text):
    assert len(find_credentials(text)) == 1
    assert KEY[:8] not in clean(text)


@pytest.mark.parametrize("text", CONVINCING)
def test_no_cut_or_hidden_character_lets_part_of_one_out(text):
    assert not any(KEY[:6] in clean(text, limit) for limit in range(len(text)))
    assert KEY[-8:] not in clean(text.replace(KEY, f"{KEY[:10]}\u200b{KEY[10:]}"))


@pytest.mark.parametrize(
    "text",
    ["curl -u me:{} x", "mysql -u root -p{} shop", "PGPASSWORD={} psql", "login --password {}", "https://me:{}@x"],
)
def test_a_weak_password_is_masked_but_is_no_alert(text):
    text = text.format("hunter" + "two")
    assert "hunter" not in clean(text)
    assert not find_credentials(text)


@pytest.mark.parametrize(
    "text",
    [
        'TOKEN = "[A-Za-z_$][0-9A-Za-z_$]*"',
        r"const BARE_TOKEN = /^[\u0021-\u007E\u00A1-\u00FF]+$/u",
        "* fix basic auth ([3fa85f6](https://git.invalid/shop/commit/3fa85f64c7b1e9d2b3fc2c963f66afa6d04e8b71))",
    ],
)
def test_a_pattern_or_a_link_after_a_secrets_name_is_no_alert(text):
    assert not find_credentials(text)


def test_a_password_may_have_brackets():
    assert find_credentials(f'password = "{KEY[:6]}[{KEY[6:12]}]-{KEY[12:18]}"')


@pytest.mark.parametrize(
    "text",
    [
        "token = os.environ['TOKEN']",
        "password = request.form.password",
        f'sha256 = "{secret(64, string.hexdigits[:16])}"',
        "api_key: ${{ secrets.API_KEY }}",
        'TOKEN_KEY = "auth_refresh_token_v2"',
        "git checkout task-management-system-redesign-2026",
        "max_tokens=4096 tokenizer=cl100k_base",
        "/home/dev/.ssh/key_file=/etc/ssl/private/server2026.pem",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert clean(text) == text
