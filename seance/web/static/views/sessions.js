// Every session that has been read, the latest first, or those that a search finds, the best first.

import { linkTo } from "../address.js";
import { h } from "../dom.js";
import { count, dotted } from "../format.js";
import { live } from "../live.js";
import { load } from "../requests.js";
import { answered, empty, pager, projectName, search, when } from "./parts.js";

const PAGE = 50;

export function sessions({ client, q, offset }) {
  const version = [live.logs_version, live.alerts_version];
  const page = load("sessions", { client, q, offset, limit: PAGE }, version, { keep: true });
  const list = ({ items, total }) =>
    total
      ? [
          h("div.heading", {}, h("h2", {}, count(total, "session"))),
          items.length > 0 && h("ul.card.rows", {}, items.map(row)),
          pager(offset, PAGE, total, q ? { back: "Previous", on: "Next" } : {}),
        ]
      : nothing(client || q);
  return [
    h("div.toolbar", {}, search("Search what was said, run or changed", q)),
    h("section", { "aria-label": "Sessions" }, answered(page, list)),
  ];
}

function row(session) {
  const { pin, passage } = session;
  const piece = (text, index) => (index % 2 ? h("mark", {}, text) : text);
  return h(
    "li",
    { key: pin },
    h(
      "a.session",
      { href: linkTo("session", { pin, log: passage?.line && passage.log, line: passage?.line }), "data-row": "" },
      h(
        "div.who",
        {},
        h("strong", {}, session.title || projectName(session)),
        h("small", {}, session.folder),
        passage?.line > 0 && h("span", {}, passage.pieces.map(piece)),
      ),
      h("div.who", {}, dotted(session.client, session.model), h("small", {}, pin)),
      h("small", {}, count(session.steps, "step")),
      session.written && when(session.written),
    ),
  );
}

function nothing(isFiltered) {
  if (live.is_reading_history) return empty("None so far", "Older logs are still being read.");
  const everything = h("a", { href: linkTo("sessions", { client: null }) }, "Show every session");
  if (isFiltered) return empty("No session matches", everything);
  return empty(
    "No sessions yet",
    "If you have used an agent here, ",
    h("code", {}, "seance-monitor doctor"),
    " says why.",
  );
}
