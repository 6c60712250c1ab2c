// The list of alerts with its filters, beside the story of the one that is open.

import { acknowledgeAll } from "../actions.js";
import { linkTo, linkWith, query } from "../address.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { live } from "../live.js";
import { load } from "../requests.js";
import { icon } from "./icons.js";
import { alertRow, answered, choice, empty, pager, search } from "./parts.js";
import { story } from "./story.js";

const PAGE = 50;
const SEVERITIES = [
  ["", "Any"],
  ["critical", "Critical"],
  ["warning", "Warning"],
];
const KINDS = [
  ["", "Open"],
  ["interrupting", "Interrupting"],
  ["review", "For review"],
  ["quiet", "Quiet"],
  ["acknowledged", "Acknowledged"],
  ["muted", "Muted"],
  ["all", "All"],
];

export function alerts(here) {
  const { client, q, severity, show, pin, offset } = here;
  const filters = { client, q, severity, show, pin };
  const page = load("alerts", { ...filters, offset, limit: PAGE }, live.alerts_version, { keep: true });
  const items = page.data?.items ?? [];
  const hint = () => empty("Choose an alert", "Its story shows what you asked, what the agent said, and the diff.");
  return [
    h(
      "div.toolbar",
      {},
      search("Search alerts", q),
      choice("Severity", "severity", severity, SEVERITIES),
      choice("Kind", "show", show, KINDS),
      pin && h("a.button", { href: linkWith({ pin: null, offset: null }) }, "One session", icon("cross")),
      h("a.button", { href: linkTo("mutes") }, icon("mute"), "Mutes"),
      h("a.button", { href: `/api/report${query(filters)}`, download: "" }, icon("download"), "Download report"),
    ),
    h(
      "div.split",
      { class: here.alert ? "has-story" : !items.length && "is-empty" },
      h(
        "section",
        { "aria-label": "Alerts" },
        answered(page, (answer) => list(answer, here, !page.isStale && filters)),
      ),
      h("aside", { key: here.alert ?? "" }, here.alert ? story(here.alert, neighbour(items, here.alert)) : hint()),
    ),
  ];
}

/** `filters` is false while the list may still be that of other ones. */
function list({ items, total, quiet, as_of }, here, filters) {
  const hidden = h("a", { href: linkWith({ show: "quiet", offset: null }) }, count(quiet, "quiet alert"));
  const unlisted = quiet > 0 && h("p.unlisted", {}, "Not listed: ", hidden);
  if (!total) return [nothing(here), unlisted];
  const hasOpen = total > 1 && items.some((alert) => !alert.acknowledged && !alert.muted);
  const row = (alert) =>
    alertRow(alert, {
      href: linkWith({ alert: alert.id }),
      "aria-current": alert.id === here.alert,
      "data-row": "opens",
    });
  const all = { onclick: () => filters && acknowledgeAll({ ...filters, as_of }), "aria-keyshortcuts": "A" };
  return [
    h("div.heading", {}, h("h2", {}, count(total, "alert")), hasOpen && h("button.link", all, "Acknowledge all")),
    items.length > 0 && h("ul.card.rows", {}, items.map(row)),
    pager(here.offset, PAGE, total),
    unlisted,
  ];
}

function nothing({ client, q, severity, show, pin }) {
  if (live.is_reading_history) return empty("None so far", "Older logs are still being read.");
  const everything = h("a", { href: linkTo("alerts", { client: null, show: "all" }) }, "Show every alert");
  if (client || q || severity || pin || (show && show !== "all")) return empty("No alert matches", everything);
  if (show) return empty("No alerts", "An alert tells of a step that you might object to, such as deleting a test.");
  return empty("No open alerts", "Nothing is waiting to be looked at. ", everything);
}

/** The alert to open once this one has been dealt with. */
function neighbour(items, id) {
  const index = items.findIndex((alert) => alert.id === id);
  return index < 0 ? null : (items[index + 1] ?? items[index - 1])?.id;
}
