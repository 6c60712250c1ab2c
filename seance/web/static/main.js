import { ignoreDoubleClicks } from "./actions.js";
import { address, followLinks, returnToPlace } from "./address.js";
import { changed, onChange } from "./changes.js";
import { redraw } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { connect, live } from "./live.js";
import { noteChanges } from "./presses.js";
import { alerts } from "./views/alerts.js";
import { frame } from "./views/frame.js";
import { mutes } from "./views/mutes.js";
import { overview } from "./views/overview.js";
import { nowhere } from "./views/parts.js";
import { session } from "./views/session.js";
import { sessions } from "./views/sessions.js";

const VIEWS = new Map(Object.entries({ "": overview, alerts, mutes, sessions, session }));
const unknown = () => nowhere("The page has no such view.");

function title() {
  if (live.lostAt) return "(offline) Live Watch";
  const waiting = live.agents?.filter((agent) => agent.needs_user).length;
  return waiting ? `(${waiting}) Live Watch` : "Live Watch";
}

onChange(() => {
  const here = address();
  const view = VIEWS.get(here.view) ?? unknown;
  document.title = title();
  const focused = document.activeElement;
  redraw(document.getElementById("app"), frame(view.name, here, view(here)));
  noteChanges(focused);
  returnToPlace();
});

// The clocks on the page move on without asking the server.
setInterval(() => document.hidden || changed(), 1000);
ignoreDoubleClicks();
followLinks();
listenToKeys();
connect();
changed();
