"""Each mute in force, with the stored alerts that it hides."""

from typing import NamedTuple

from seance.alerts import Alert, AlertFilter
from seance.editing.muting import Mute, mutes_in_force
from seance.ignores import is_ignored
from seance.store import Store
from seance.text import clean, clean_name


class ListedMute(NamedTuple):
    mute: Mute
    hidden: list[Alert]  # oldest first

    @property
    def reach(self) -> str:
        """Such as "`rm -rf out` in ~/shop"."""
        target = f"`{clean(self.mute.pattern, 200)}` " if self.mute.pattern else ""
        return target + (f"in {clean_name(self.mute.project)}" if self.mute.project else "everywhere")

    def public_fields(self) -> dict[str, object]:
        mute = self.mute
        return {
            "id": mute.id,
            "rule": clean_name(mute.rule),
            "scope": mute.scope,
            "project": clean_name(mute.project) or None,
            "pattern": clean(mute.pattern, lines=True) or None,
            "hidden": len(self.hidden),
            "alerts": [alert.id for alert in self.hidden],
        }


def list_mutes(store: Store) -> list[ListedMute]:
    """An alert counts for each mute that covers it. One whose text was masked or cut counts for each that may."""
    mutes = {mute: [mute.as_setting()] for mute in mutes_in_force()}
    wanted = AlertFilter(rules=tuple({mute.rule for mute in mutes}), with_muted=True)
    muted = [alert for alert in store.alerts(wanted) if alert.is_muted] if mutes else []
    return [
        ListedMute(mute, [alert for alert in muted if is_ignored(alert, setting) is not False])
        for mute, setting in mutes.items()
    ]
