// The small pieces that several views share.

import { go, linkTo, linkWith } from "../address.js";
import { h } from "../dom.js";
import { ago, dotted, moment, number } from "../format.js";
import { icon } from "./icons.js";

const LINES = { "+": "ins", "-": "del", " ": "span" };
const END_KEPT = 12;
const CODE_SPAN = /(?<=^|[\s(["'*])`(?!\s)([^`]+)(?<!\s)`(?=$|[\s.,:;!?)\]"'*…])/;

export function section(title, aside, ...content) {
  return h("section", { "aria-label": title }, h("div.heading", {}, h("h2", {}, title), aside), content);
}

export function badge(tone, shape, text) {
  return h(`span.badge.${tone}`, {}, icon(shape), text);
}

export function empty(title, ...advice) {
  return h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));
}

export function problem(text) {
  return h("p.banner.bad", { role: "alert" }, icon("critical"), text);
}

export function nowhere(why) {
  return empty("This address leads nowhere", prose(why), " ", h("a", { href: "#/" }, "Go to the overview"));
}

/** What `draw` makes of a route's answer, or else why there is none. */
export function answered({ data, error, isBadAddress }, draw) {
  if (error && isBadAddress) return nowhere(error);
  if (error) return problem(error);
  return data ? draw(data) : h("p.loading", {}, "Reading…");
}

/** Text in which `backticks` mark code. Backticks that may belong to the code, as in a shell, are all left in place. */
export function prose(text) {
  const parts = text.split(CODE_SPAN);
  if (parts.some((part) => part.includes("`"))) return text;
  return parts.map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

export function diff(text, folder) {
  const lines = text.split("\n").map((line) => diffLine(line, folder));
  return h("pre.diff", {}, lines);
}

/** A line keeps its sign, so that the colour only repeats it. A line with none names a file or a gap. */
function diffLine(line, folder) {
  if (line[0] in LINES) return h(LINES[line[0]], {}, line);
  return h("span.file", {}, folder && line.startsWith(`${folder}/`) ? line.slice(folder.length + 1) : line);
}

export function when(time) {
  return h("time", { title: moment(time) }, ago(time));
}

export function projectName(place) {
  return place.project || "Unknown project";
}

/** A name that is cut in the middle when it does not fit, since similar names tend to differ at the end. */
export function shortened(name) {
  const characters = [...name];
  if (characters.length <= 2 * END_KEPT) return name;
  const end = characters.splice(-END_KEPT).join("");
  return h("span.shortened", {}, h("span", {}, characters.join("")), h("span", {}, end));
}

/** A project's name, as a link to the session that works in it. `turn` says where that opens. */
export function sessionLink(place, props = {}, turn = {}) {
  const href = place.pin && linkTo("session", { pin: place.pin, ...turn });
  // A row with no link must still take the focus, or the keys could not pass it.
  const own = { href, title: place.folder, "aria-label": href && projectName(place), tabindex: !href && "-1" };
  return h(href ? "a.project" : "span.project", { ...own, ...props }, shortened(projectName(place)));
}

/** Links that set one parameter. `options` are pairs of a value and its label. */
export function choice(label, name, chosen, options) {
  const firstPage = { offset: null, lanes: null };
  const option = ([value, text]) =>
    h("a", { href: linkWith({ [name]: value, ...firstPage }), "aria-current": value === (chosen ?? "") }, text);
  return h("div.choice", { role: "group", "aria-label": label }, options.map(option));
}

export function search(label, text) {
  const oninput = ({ target }) => go(linkWith({ q: target.value, offset: null }), { replace: Boolean(text) });
  const props = { type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", maxlength: 200 };
  return h("label.search", {}, icon("search"), h("input", { ...props, value: text ?? "", oninput }));
}

/** The way through a long list. The parameter `name` holds the offset of the page. */
export function pager(offset, size, total, { name = "offset", back = "Newer", on = "Older" } = {}) {
  const start = Number(offset ?? 0);
  if (!start && total <= size) return null;
  const step = (text, to, isPossible) =>
    h("a.button", { href: isPossible && linkWith({ [name]: to }), "aria-disabled": !isPossible }, text);
  const range = start < total ? `${number(start + 1)}–${number(Math.min(start + size, total))}` : "None";
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    step(back, Math.max(0, Math.min(start, total) - size), start > 0),
    h("span", {}, `${range} of ${number(total)}`),
    step(on, start + size, start + size < total),
  );
}

export function alertRow(alert, props) {
  const states = { muted: alert.muted, acknowledged: alert.acknowledged, quiet: alert.attention === "quiet" };
  const state = Object.keys(states).find((name) => states[name]) ?? (alert.attention === "review" && "for review");
  return h(
    "li",
    { key: alert.id, "data-item": alert.id },
    h(
      `a.alert.${alert.severity}`,
      { href: linkTo("alerts", { alert: alert.id }), "data-row": "", ...props },
      icon(alert.severity),
      h("strong", {}, alert.title),
      when(alert.time),
      h("span.detail", {}, prose(alert.detail)),
      h("small", {}, h("span.severity", {}, alert.severity), " · ", dotted(projectName(alert), alert.client, state)),
    ),
  );
}
