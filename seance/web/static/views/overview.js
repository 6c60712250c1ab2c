// The first view: who needs the user, the last hours, the other agents and the first open alerts.

import { linkTo, linkWith } from "../address.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { live } from "../live.js";
import { load } from "../requests.js";
import { agentCard, agentRow } from "./agents.js";
import { alertRow, answered, empty, section } from "./parts.js";
import { timeline } from "./timeline.js";

const ALERTS_SHOWN = 4;

export function overview(here) {
  const agents = live.agents?.filter((agent) => !here.client || agent.agent === here.client);
  return [needsYou(agents), timeline(here), h("div.columns", {}, otherAgents(agents), openAlerts(here))];
}

function needsYou(agents) {
  if (!agents) return section("Needs you", null, empty("Not known yet", "The running agents have not been read."));
  const waiting = agents.filter((agent) => agent.needs_user);
  const hidden = live.agents.filter((agent) => agent.needs_user).length - waiting.length;
  const cards = waiting.map(agentCard);
  const calm = hidden ? "No agent of this client needs you" : "No agent needs you";
  return section(
    "Needs you",
    hidden > 0 && h("a", { href: linkWith({ client: null }) }, `The filter hides ${count(hidden, "agent")}. Show all`),
    waiting.length ? h("ul.needs", {}, cards) : empty(calm, "One that waits, asks, fails or dies will appear here."),
  );
}

function otherAgents(agents) {
  const others = agents?.filter((agent) => !agent.needs_user);
  const none = () => empty("No other agent is running", "Start one in any terminal. It needs no setting up.");
  return section(
    "Other agents",
    null,
    others && (others.length ? h("ul.card.rows", {}, others.map(agentRow)) : none()),
  );
}

function openAlerts({ client }) {
  const page = load("alerts", { client, limit: ALERTS_SHOWN, counted: "false" }, live.alerts_version);
  const none = live.is_reading_history ? "None so far" : "No open alerts";
  const list = ({ items }) =>
    items.length
      ? h(
          "ul.card.rows",
          {},
          items.map((alert) => alertRow(alert)),
        )
      : empty(none, "An alert tells of a step that you might object to, such as deleting a test.");
  const all = h("a", { href: linkTo("alerts") }, "All alerts");
  return section("Open alerts", all, answered(page, list));
}
