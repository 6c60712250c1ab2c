// What is muted, what each mute hides, and the way to undo it.

import { unmute } from "../actions.js";
import { linkTo } from "../address.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { live } from "../live.js";
import { load } from "../requests.js";
import { alertRow, answered, empty, pager, section } from "./parts.js";

const PAGE = 50;

export function mutes({ offset }) {
  const back = h("a", { href: linkTo("alerts"), "aria-keyshortcuts": "Escape" }, "Back to the alerts");
  const list = ({ items, total }) =>
    total
      ? [h("ul.mutes", {}, items.map(row)), pager(offset, PAGE, total, { back: "Previous", on: "Next" })]
      : empty("Nothing is muted", "Open an alert to mute its target, or its rule in one project or everywhere.");
  return section("Mutes", back, answered(load("mutes", { offset, limit: PAGE }, live.alerts_version), list));
}

function row({ id, rule, project, pattern, hidden, alerts }) {
  const link = (alert) => linkTo("alerts", { client: null, show: "muted", q: rule, alert: alert?.id });
  const reach = [pattern && [h("code", {}, pattern), " "], project ? `in ${project}` : "everywhere"];
  return h(
    "li.card",
    { key: id, "data-item": id },
    h(
      "header",
      {},
      h("p", {}, h("strong", {}, rule), " ", reach),
      h("a", { href: hidden > 0 && link() }, `Hides ${count(hidden, "alert")}`),
      h("button.button", { onclick: () => unmute(id), "aria-label": `Unmute ${rule}` }, "Unmute"),
    ),
    h(
      "ul.rows",
      {},
      alerts.map((alert) => alertRow(alert, { href: link(alert) })),
    ),
  );
}
