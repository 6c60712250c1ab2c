import pytest

from seance.text.prose import closing_request, is_offer, telling_sentence

OPTIONS = "\n\n1. Keep the old column.\n2. Drop it.\n\n"


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        ("", "Which schema is the right one?", OPTIONS + "I lean to the first. It is safer."),
        ("Two caches exist. ", "Should I clear both?", " That takes ten minutes."),
        ("", "Soll ich die Tabelle löschen?", " Das lässt sich nicht rückgängig machen."),
        ("", "Quelle base de données faut-il garder?", OPTIONS),
        ("", "Should I:", OPTIONS + "Either is quick."),
        ("", "Do you want me to rewrite it or patch it?", ""),
        ("The plan is above. ", "Shall I proceed?", " Let me know if anything is unclear."),
        ("", "I need the licence key to build this.", " Put it in `.env` and tell me when it is there."),
        ("The tunnel is down. ", "I can\u2019t run the migration without your password.", ""),
        ("", "I need to know the target region.", ""),
        ("There are two ways." + OPTIONS, "Your call.", ""),
        ("", "Add a deploy key, then ask me to push again.", ""),
        ("", "Please log in to the registry so I can publish.", ""),
        ("", "Once you have restarted the database, I'll rerun the import.", ""),
        ("The draft is ready. ", "Let me know which title you prefer.", ""),
        ("", "How do you want it merged?", "\n\n### 1. Rebase\nIt is tidy. It is risky.\n\n### 2. Merge\nSafe. Noisy."),
        ("", "What is the proxy's port?", " I couldn't find it in the settings."),
        ("I can't reach the cluster. ", "Please start the VPN.", ""),
        ("", "Please renew the certificate and let me know.", ""),
        ("", "Pick one:", OPTIONS),
        ("", "I'll hold off until you confirm.", ""),
        ("", "I need the name of the bucket.", " Want me to use a mock meanwhile?"),
    ],
)
def test_a_question_or_a_request_is_found_above_what_follows_it(before, wanted, after):
    found = closing_request(before + wanted + after)
    assert (found, is_offer(found)) == (wanted, False)


@pytest.mark.parametrize(
    "offer", ["Want me to open a PR, or merge it?", "Shall I push it?", "Should I also tag it?", "Should I tag it too?"]
)
@pytest.mark.parametrize("after", ["", " It would take a minute."])
def test_an_offer_is_told_from_a_request(offer, after):
    found = closing_request(f"The rename is committed.\n\n{offer}{after}")
    assert (found, is_offer(found)) == (offer, True)


@pytest.mark.parametrize(
    "message",
    [
        "Why did it fail? The cache was stale.",
        "Is the new query faster? Yes, by half.",
        "## What changed?\n\n- The parser\n- Its tests",
        'The form now asks "Do you want to save?" before it closes.',
        "The file is untracked: `?? notes.md`.",
        "Added this prompt:\n\n```\nWhich file should I open?\n```",
        "> Can you make it faster?\n\nIt takes half the time.",
        "You asked: should I keep it? I kept it. The tests pass. The docs are current. All is committed.",
        "Fixed the typo. Is there anything else you would like me to do?",
        "Fixed the typo. Let me know if you need anything else.",
        "Pushed. If you want a release too, tell me when and I'll tag it.",
        "I have everything I need for the report, which is in notes.md.",
        "Fixed the typo. Please restart the server to see it.",
        "I can't see a way to break it. Please note that the cache is cleared.",
        "I'll let you know when the background job is over.",
    ],
)
def test_a_message_that_waits_for_nothing_has_no_request(message):
    assert closing_request(message) == ""


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        ("", "Fixed the rounding in `total()`.", "\n\nLet me know if you need anything else!"),
        ("Done. Here's what changed:\n\n- ", "The parser takes tabs", "\n- The docs say so"),
        ("## Summary of the work\n\nYou're right. ", "The index was missing.", " Hope this helps."),
        ("Added the endpoint and its tests. ", "I couldn't run them without a database.", " Feel free to ask."),
        ("", "Done.", " Let me know if you need anything else."),
        ("", "", "Let me know if you need anything else."),
    ],
)
def test_the_summary_is_the_most_telling_sentence(before, wanted, after):
    assert telling_sentence(before + wanted + after) == wanted
