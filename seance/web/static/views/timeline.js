// The last hours, with a lane for each agent. Waiting is the tallest and the only hatched bar, so that it stands out.

import { linkTo, linkWith } from "../address.js";
import { h } from "../dom.js";
import { clock, count, dotted, duration } from "../format.js";
import { live, now } from "../live.js";
import { load } from "../requests.js";
import { icon } from "./icons.js";
import { answered, choice, empty, section, sessionLink } from "./parts.js";

const DEFAULT_HOURS = 4;
const RANGES = [
  ["1", "1h"],
  ["", `${DEFAULT_HOURS}h`],
  ["12", "12h"],
  ["24", "24h"],
];
const LANES = 12;
const PHASES = { running: "Running", waiting: "Waiting for you", idle: "Idle" };
const MARKS = { critical: "Critical alert", warning: "Warning", tests: "Tests failed" };
const MARK_WIDTH = 0.016; // of a lane

export function timeline({ client, hours, lanes: offset }) {
  const length = (Number(hours) || DEFAULT_HOURS) * 3600;
  const states = live.agents?.map((agent) => [agent.id, agent.state, agent.since]);
  const minute = Math.floor(now() / 60); // What slides out of the period must leave the totals too.
  const version = [live.logs_version, live.alerts_version, states, minute];
  const page = load("timeline", { client, hours, offset, limit: LANES }, version, { keep: true });
  const period = { start: now() - length, end: now(), length };
  const draw = (answer) =>
    answer.items.length || offset
      ? chart(answer, period, Number(offset ?? 0))
      : empty(`No agent worked in the last ${duration(length)}`, "Each session gets a lane here as soon as it does.");
  return section("Timeline", choice("Period", "hours", hours, RANGES), answered(page, draw));
}

function chart({ items, has_more, totals }, period, offset) {
  const lanes = items.map((one) => ({ ...one, stretches: within(one.stretches, period) }));
  const total = ({ seconds, lasting }) => duration(seconds + lasting * Math.max(0, period.end - totals.time));
  const ticks = ticksIn(period);
  const summary = h(
    "p.summary",
    {},
    "Agents waited ",
    h("strong", {}, total(totals.waiting)),
    ` for you, and ran for ${total(totals.running)}.`,
  );
  const labels = ticks.map((time) => h("span", { key: time, style: at(time, period) }, clock(time)));
  return h(
    "div.card.timeline",
    {},
    h("div.caption", {}, summary, legend()),
    h("div.lane.axis", { "aria-hidden": "true" }, h("div.track", {}, labels), h("span.waited", {}, "Waited")),
    h(
      "ul",
      {},
      lanes.map((one) => lane(one, period, ticks)),
    ),
    (has_more || offset > 0) &&
      h(
        "nav.pager",
        { "aria-label": "Lanes" },
        offset > 0 && h("a.button", { href: linkWith({ lanes: Math.max(0, offset - LANES) }) }, "Later sessions"),
        has_more && h("a.button", { href: linkWith({ lanes: offset + LANES }) }, "Earlier sessions"),
      ),
  );
}

function lane(one, period, ticks) {
  const waited = timeSpent(one.stretches, "waiting");
  const spent = Object.entries(PHASES).map(([phase, name]) => `${name}: ${duration(timeSpent(one.stretches, phase))}`);
  return h(
    "li.lane",
    { key: one.id },
    h("div.who", {}, sessionLink(one), h("small", { title: one.title }, dotted(one.client, one.title))),
    h(
      "div.track",
      { role: "group", "aria-label": spent.join(". ") },
      ticks.map((time) => h("span.tick", { key: time, style: at(time, period) })),
      one.stretches.map((stretch) => bar(stretch, period)),
      clusters(one.marks, period).map((cluster) => mark(cluster, one, period)),
    ),
    h("span.waited", { class: waited >= 60 && "long" }, waited >= 1 ? duration(waited) : "–"),
  );
}

function bar({ phase, start, end }, period) {
  const style = { ...at(start, period), width: `${(100 * (end - start)) / period.length}%` };
  const title = `${PHASES[phase]}: ${duration(end - start)}, from ${clock(start)} to ${clock(end)}`;
  return h(`span.bar.${phase}`, { style, title });
}

/** Marks that would cover one another are drawn as the gravest of them. */
function mark(cluster, { pin }, period) {
  const kinds = Object.keys(MARKS);
  const [gravest] = cluster.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
  const lines = cluster.slice(0, 8).map(({ kind, time, text }) => `${clock(time)} ${MARKS[kind]}: ${text}`);
  const title = [...(cluster.length > 1 ? [count(cluster.length, "event")] : []), ...lines].join("\n");
  const href = gravest.alert
    ? linkTo("alerts", { pin, show: "all", alert: gravest.alert })
    : linkTo("session", { pin });
  const props = { href, title, "aria-label": title, style: at(cluster[0].time, period) };
  return h(`a.mark.${gravest.kind}`, props, markIcon(gravest.kind));
}

function markIcon(kind) {
  return icon(kind === "tests" ? "cross" : kind);
}

function legend() {
  return h(
    "ul.legend",
    { "aria-label": "Legend" },
    Object.entries(PHASES).map(([phase, name]) => h("li", {}, h(`span.bar.${phase}`, {}), name)),
    Object.entries(MARKS).map(([kind, name]) => h("li", {}, h(`span.mark.${kind}`, {}, markIcon(kind)), name)),
  );
}

function clusters(marks, period) {
  const found = [];
  for (const one of marks.filter(({ time }) => time >= period.start)) {
    const last = found.at(-1);
    if (last && one.time - last[0].time < MARK_WIDTH * period.length) last.push(one);
    else found.push([one]);
  }
  return found;
}

function within(stretches, period) {
  return stretches
    .map(({ phase, start, end }) => ({ phase, start: Math.max(start, period.start), end: end ?? period.end }))
    .filter(({ start, end }) => end > start);
}

function timeSpent(stretches, phase) {
  return stretches.reduce((sum, one) => sum + (one.phase === phase ? one.end - one.start : 0), 0);
}

/** Four round times of the local day, less any whose label would hang over an edge. */
function ticksIn({ start, length }) {
  const step = length / 4;
  const zone = new Date(start * 1000).getTimezoneOffset() * 60;
  const first = Math.ceil((start - zone) / step) * step + zone;
  const ticks = [0, 1, 2, 3].map((index) => first + index * step);
  return ticks.filter((time) => Math.abs((time - start) / length - 0.5) < 0.47);
}

function at(time, period) {
  return { left: `${Math.min(100, (100 * (time - period.start)) / period.length)}%` };
}
