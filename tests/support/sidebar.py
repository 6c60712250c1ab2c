"""Asking the stand-in what the user would have seen."""

from tests.support.sandbox import eventually


def pill(seance, key):
    return seance.pills.get(key, {}).get("value")


def wait_for_pill(seance, key, value):
    try:
        eventually(lambda: pill(seance, key) == value)
    except AssertionError:
        raise AssertionError(f"{key} never became {value!r}. It was: {pill_history(seance, key)}") from None


def pill_history(seance, key):
    return [sent["value"] for sent in seance.sent("workspace.set_status") if sent["key"] == key]


def notifications(seance):
    return [(sent["title"], sent["body"]) for sent in seance.sent("notification.create")]
