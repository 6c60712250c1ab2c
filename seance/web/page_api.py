"""What the page asks and does. Every method may block, so each is called on a worker thread."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus

from starlette.exceptions import HTTPException

from seance.alerts import Alert, Attention, readable_copy
from seance.answering.giving import answer
from seance.answering.reading import request_of
from seance.answering.request import Reply, Source
from seance.bounded import remember
from seance.editing.mute_list import list_mutes
from seance.editing.muting import mute, unmute
from seance.errors import UserError
from seance.live.jump import jump_to
from seance.live.rows import AgentRow
from seance.live.saved_rows import keep_dead
from seance.reasons import LISTED, Reason
from seance.reports.markdown import alert_report
from seance.reports.story import story_of
from seance.reports.terminal import alert_facts
from seance.service.queries import dismiss
from seance.sessions.ids import split_pin
from seance.store import Store
from seance.store.browsing import AlertQuery, Span, alert_page, alerts_mark, client_totals, count_alerts, open_alert_ids
from seance.store.schema import StoreError
from seance.store.search import SessionQuery, heading_of, search
from seance.store.sessions import count_steps
from seance.store.turns import key_of_log
from seance.text import clean
from seance.web import inputs, shapes
from seance.web.feed import Feed
from seance.web.lookout import Lookout
from seance.web.sessions import SessionPage, conversation, session_page
from seance.web.shapes import Json
from seance.web.timeline import timeline

_HIDDEN_SHOWN = 5
_SHOWN = {
    "open": AlertQuery(attentions=LISTED),
    "interrupting": AlertQuery(attentions=(Attention.INTERRUPT,)),
    "review": AlertQuery(attentions=(Attention.REVIEW,)),
    "quiet": AlertQuery(attentions=(Attention.QUIET,)),
    "acknowledged": AlertQuery(is_acknowledged=True),
    "muted": AlertQuery(is_acknowledged=None, reason=Reason.MUTED),
    "all": AlertQuery(is_acknowledged=None),
}


class PageApi:
    def __init__(self, lookout: Lookout, feed: Feed) -> None:
        self._lookout, self._feed = lookout, feed
        self._totals: tuple[object, Json] = (None, {})
        self._dismissed: dict[str, AgentRow] = {}

    def totals(self, _: inputs.Paged) -> Json:
        """Counting is most of what a view costs the server, so it is done only once for each change."""
        with Store.existing() as store, store.read_transaction():
            mark, (counted_at, answer) = (self._feed.present.alerts_version, alerts_mark(store)), self._totals
            if mark != counted_at:
                answer = {"clients": list(map(shapes.totals, client_totals(store)))}
                self._totals = mark, answer
        return answer

    def timeline(self, asked: inputs.Hours) -> Json:
        now, rows = time.time(), self._feed.present.agents or []
        with Store.existing() as store, store.read_transaction():
            found = timeline(store, rows, asked.client, now - asked.hours * 3600, now, asked.span)
        return shapes.timeline(found, now)

    def alerts(self, asked: inputs.AlertSearch) -> Json:
        wanted = _alert_query(asked)
        with Store.existing() as store, store.read_transaction():
            items = [shapes.alert(*listed) for listed in alert_page(store, wanted, asked.span)]
            if not asked.counted:
                return {"items": items}
            counts, as_of = count_alerts(store, wanted), store.latest_sequence()
        return {
            "items": items,
            "as_of": as_of,
            "total": sum(counts[attention] for attention in wanted.attentions or counts),
            "quiet": counts[Attention.QUIET] if asked.show == "open" and not asked.q else 0,
        }

    def report(self, asked: inputs.AlertSearch) -> str:
        """Every page of the list that these filters give."""
        with Store.existing() as store, store.read_transaction():
            alerts = [listed.alert for listed in alert_page(store, _alert_query(asked), Span(0, sys.maxsize))]
            return "".join(f"{line}\n" for line in alert_report(store.sessions(), alerts, is_filtered=True))

    def alert(self, asked: inputs.OneAlert) -> Json:
        with Store.existing() as store:
            alert = find_alert(store, asked.id)
            fields = shapes.alert(alert, store.is_acknowledged(alert.id))
        return fields | {"facts": alert_facts(alert)}

    def story(self, asked: inputs.OneAlert) -> Json:
        with Store.existing() as store:
            alert = find_alert(store, asked.id)
        return shapes.story(story_of(alert))

    def sessions(self, asked: inputs.Search) -> Json:
        with Store.existing() as store:
            hits, total = search(store, SessionQuery(asked.q, agent=asked.client, is_filter=True), asked.span)
            items = [
                shapes.session(hit, heading_of(store, hit.session), count_steps(store, hit.session)) for hit in hits
            ]
        return {"items": items, "total": total}

    def turns(self, asked: inputs.Turns) -> Json:
        with Store.existing() as store, self._session(asked.pin, store) as page:
            sought = page.turn_with(asked.alert) or page.turn_at(key_of_log(store, asked.log), asked.line)
            items = [
                shapes.turn(number, turn.receipt(), (shapes.alert(a, store.is_acknowledged(a.id)) for a in turn.alerts))
                for number, turn in list(enumerate(page.turns, 1))[::-1][asked.offset :][: asked.limit]
            ]
        session = page.session
        facts = {"title": session.title, "branch": session.branch, "problems": page.problems, "sought": sought}
        place = shapes.place(session.agent, session.session_id, session.cwd)
        return place | facts | {"items": items, "total": len(page.turns)}

    def conversation(self, asked: inputs.Conversation) -> Json:
        with Store.existing() as store, self._session(asked.pin, store) as session:
            page = conversation(session, asked.turn, asked.span)
        return {"items": list(map(shapes.remark, page.items)), "total": page.total}

    def acknowledge(self, asked: inputs.Alerts) -> Json:
        with Store.open() as store:
            store.acknowledge([find_alert(store, alert_id).id for alert_id in asked.ids])
        return self._changed_alerts()

    def acknowledge_all(self, asked: inputs.AllAlerts) -> Json:
        with Store.open() as store:
            store.acknowledge(ids := open_alert_ids(store, _alert_query(asked), asked.as_of))
        return self._changed_alerts() | {"ids": ids}

    def reopen(self, asked: inputs.Alerts) -> Json:
        with Store.open() as store:
            store.reopen(asked.ids)
        return self._changed_alerts()

    def mutes(self, asked: inputs.Paged) -> Json:
        with Store.existing() as store:
            mutes = list_mutes(store)
        items = [
            listed.public_fields() | {"alerts": [shapes.alert(a, False) for a in listed.hidden[::-1][:_HIDDEN_SHOWN]]}
            for listed in mutes[asked.offset :][: asked.limit]
        ]
        return {"items": items, "total": len(mutes)}

    def mute(self, asked: inputs.NewMute) -> Json:
        with Store.open() as store:
            added = mute(find_alert(store, asked.id), store, asked.scope)
        return self._changed_alerts() | {"id": added.id, "toml": clean(added.as_toml(), lines=True)}

    def unmute(self, asked: inputs.OneAlert) -> Json:
        with Store.open() as store:
            removed = "\n\n".join(one.as_toml() for one in unmute(asked.id, store))
        return self._changed_alerts() | {"toml": clean(removed, lines=True)}

    def requests(self, _: inputs.Paged) -> Json:
        rows = [row for row in self._feed.present.agents or () if row.needs_user]
        asked = ((row, request_of(row, self._lookout.settings)) for row in rows)
        return {shapes.agent_id(row): shapes.request(request) for row, request in asked if request}

    def answer(self, asked: inputs.Answer, is_remote: bool) -> Json:
        reply, source = Reply(asked.action, asked.option, asked.text), Source.REMOTE if is_remote else Source.WEB
        return {"outcome": answer(self._agent(asked.id), asked.request, reply, source, self._lookout.settings)}

    def jump(self, asked: inputs.OneAgent) -> Json:
        return {"outcome": jump_to(self._agent(asked.id))}

    def dismiss(self, asked: inputs.OneAgent) -> Json:
        if not (row := self._agent(asked.id)).is_gone:
            raise UserError("Only an agent that has died can be dismissed.")
        dismiss([row])
        remember(self._dismissed, asked.id, row)
        return {}

    def restore(self, asked: inputs.OneAgent) -> Json:
        """Undo `dismiss`."""
        if not (row := self._dismissed.get(asked.id)):
            raise HTTPException(HTTPStatus.NOT_FOUND, "This server has not dismissed that agent.")
        with Store.open() as store:
            keep_dead(store, row)
        return {}

    def _changed_alerts(self) -> Json:
        self._feed.publish(alerts_changed=True)
        return {}

    def _agent(self, wanted: str) -> AgentRow:
        for row in self._feed.present.agents or ():
            if shapes.agent_id(row) == wanted:
                return row
        raise HTTPException(HTTPStatus.NOT_FOUND, "That agent is no longer there.")

    @contextmanager
    def _session(self, pin: str, store: Store) -> Iterator[SessionPage]:
        split_pin(pin)  # What is no pin at all is a bad request, and not a missing session.
        with ExitStack() as stack:
            try:
                page = stack.enter_context(session_page(pin, store, self._lookout.discovery(), self._lookout.settings))
            except StoreError:
                raise
            except UserError as error:
                raise HTTPException(HTTPStatus.NOT_FOUND, f"{error} Its log may have been deleted.") from error
            yield page


def _alert_query(asked: inputs.AlertSearch) -> AlertQuery:
    agent, session_id = split_pin(asked.pin) if asked.pin else (asked.client, "")
    wanted = _SHOWN[asked.show]._replace(text=asked.q, agent=agent, session_id=session_id, severity=asked.severity)
    if asked.show == "open" and asked.q:  # As in `top`, a search finds quiet alerts too.
        wanted = wanted._replace(attentions=())
    return wanted


def find_alert(store: Store, alert_id: str) -> Alert:
    if copies := store.copies(alert_id):
        return readable_copy(copies)
    raise HTTPException(HTTPStatus.NOT_FOUND, f"No alert has the id {alert_id}.")
