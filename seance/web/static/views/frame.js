// What surrounds every view: the navigation, the stat strip, trouble, the last action's notice and the list of keys.

import { notice, tell, undo } from "../actions.js";
import { linkTo, linkWith } from "../address.js";
import { h } from "../dom.js";
import { clock, count, number, plural } from "../format.js";
import { live } from "../live.js";
import { load } from "../requests.js";
import { icon } from "./icons.js";
import { problem } from "./parts.js";

const TABS = [
  { label: "Overview", view: "", covers: ["overview"] },
  { label: "Alerts", view: "alerts", covers: ["alerts", "mutes"] },
  { label: "Sessions", view: "sessions", covers: ["sessions", "session"] },
];
const CONNECTIONS = { connecting: "Connecting", open: "Live", lost: "Offline", refused: "Offline" };
const KEYS = [
  [["1", "2", "3"], "Overview, Alerts, Sessions"],
  [["j", "k"], "Next and previous row"],
  [["Enter"], "Open the row"],
  [["y", "n"], "Allow once or deny, on the selected card"],
  [["a", "b", "…"], "Choose one of its options"],
  [["r"], "Type a reply to it"],
  [["g"], "Jump to the first agent that needs you"],
  [["/"], "Search"],
  [["a"], "Acknowledge the open alert"],
  [["A"], "Acknowledge all that match the filters"],
  [["m"], "Mute the open alert's file or command"],
  [["u"], "Undo"],
  [["Esc"], "Close, or leave the search"],
];

export function frame(name, here, content) {
  const totals = load("totals", {}, live.alerts_version);
  return [
    h("button.button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    h("header.top", {}, h("div.bounds", {}, brand(), tabs(name), status())),
    h("div.bounds", { class: live.lostAt && "is-stale" }, [
      live.lostAt && lostServer(),
      strip(totals.data?.clients, here.client),
      totals.error && !live.lostAt && problem(totals.error),
      live.problems.length > 0 && problems(live.problems.toReversed()),
      h("main", { key: name, tabindex: -1 }, content),
    ]),
    h("div.notices", { role: "status" }, notice && toast()),
    help(),
  ];
}

function brand() {
  return h("h1", {}, h("img", { src: "/static/icon.svg", alt: "" }), h("span", {}, "Live Watch"));
}

function tabs(name) {
  const waiting = live.agents?.filter((agent) => agent.needs_user).length;
  const tab = ({ label, view, covers }, index) =>
    h(
      "a",
      { href: linkTo(view), "aria-current": covers.includes(name) && "page", "aria-keyshortcuts": index + 1 },
      label,
      !view && waiting > 0 && h("span.count", { title: `${count(waiting, "agent")} waiting for you` }, waiting),
    );
  return h("nav", { "aria-label": "Views" }, TABS.map(tab));
}

function status() {
  const keys = { onclick: () => document.querySelector("dialog").showModal(), "aria-keyshortcuts": "?" };
  return h(
    "div.status",
    {},
    h(`span.connection.${live.connection}`, {}, CONNECTIONS[live.connection]),
    h("button.button.plain", { ...keys, "aria-label": "Keyboard shortcuts" }, h("kbd", {}, "?")),
  );
}

function lostServer() {
  const advice =
    live.connection === "refused"
      ? "It no longer lets this tab in. Open the address that seance-monitor web printed."
      : "This page shows how things stood then, and reconnects when seance-monitor web is back.";
  return h("div.offline", {}, problem(`Lost the server at ${clock(live.lostAt)}. ${advice}`));
}

function problems([latest, ...earlier]) {
  const all = h(
    "details",
    {},
    h("summary", {}, `${latest} (and ${earlier.length} more)`),
    earlier.map((text) => h("p", {}, text)),
  );
  return h("div.banner.waiting", {}, icon("warning"), earlier.length ? all : latest);
}

function strip(clients, chosen) {
  const counted = clients?.filter(({ agent }) => !chosen || agent === chosen);
  function stat(field, label, href, shape) {
    const value = counted?.reduce((sum, client) => sum + client[field], 0);
    const figure = h("strong", {}, value === undefined ? "–" : number(value));
    return h("a.stat", { href, class: value > 0 && shape }, shape && icon(shape), figure, ` ${label(value)}`);
  }
  function chip({ agent, client, sessions }) {
    const href = linkWith({ client: agent !== chosen && agent, offset: null, lanes: null });
    const props = { key: agent, href, "aria-current": agent === chosen, title: count(sessions, "session") };
    return h("a.chip", props, agent === chosen && icon("check"), client, h("span", {}, ` ${number(sessions)}`));
  }
  const unknown = chosen && counted?.length === 0 ? [{ agent: chosen, client: chosen, sessions: 0 }] : [];
  return h(
    "section.strip",
    { "aria-label": "Totals" },
    stat("sessions", (value) => plural(value, "session"), linkTo("sessions")),
    stat("critical", () => "critical", linkTo("alerts", { severity: "critical" }), "critical"),
    stat("warnings", (value) => plural(value, "warning"), linkTo("alerts", { severity: "warning" }), "warning"),
    live.is_reading_history && h("small", {}, "Reading history…"),
    h("div.chips", { role: "group", "aria-label": "Filter by client" }, [...(clients ?? []), ...unknown].map(chip)),
  );
}

function toast() {
  const { text, detail, isError } = notice;
  return h(
    "div.toast",
    {},
    icon(isError ? "critical" : "check"),
    h("div", {}, text, detail && h("pre", {}, detail)),
    notice.undo && h("button.button", { onclick: undo, "aria-keyshortcuts": "u" }, "Undo"),
    h("button.button.plain", { onclick: () => tell(null), "aria-label": "Close this notice" }, icon("cross")),
  );
}

function help() {
  const row = ([keys, meaning]) => [
    h(
      "dt",
      {},
      keys.map((key) => h("kbd", {}, key)),
    ),
    h("dd", {}, meaning),
  ];
  const close = { onclick: () => document.querySelector("dialog").close(), "aria-label": "Close" };
  return h(
    "dialog.card",
    { "aria-label": "Keyboard shortcuts" },
    h("div.heading", {}, h("h2", {}, "Keyboard shortcuts"), h("button.button.plain", close, icon("cross"))),
    h("dl", {}, KEYS.map(row)),
  );
}
