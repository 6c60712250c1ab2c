// The first view: who needs the user, the last hours, the other agents and the first open alerts.

import { tell } from "../actions.js";
import { address, go, linkTo, linkWith } from "../address.js";
import { requestShown, requests } from "../answers.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { live } from "../live.js";
import { offer } from "../presses.js";
import { load } from "../requests.js";
import { agentCard, agentRow } from "./agents.js";
import { alertRow, answered, empty, problem, section } from "./parts.js";
import { timeline } from "./timeline.js";

const ALERTS_SHOWN = 4;

export function overview(here) {
  const agents = live.agents?.filter((agent) => !here.client || agent.agent === here.client);
  return [needsYou(agents, here.card), timeline(here), h("div.columns", {}, otherAgents(agents), openAlerts(here))];
}

function needsYou(agents, linked) {
  if (!agents) return section("Needs you", null, empty("Not known yet", "The running agents have not been read."));
  const waiting = agents.filter((agent) => agent.needs_user);
  const hidden = live.agents.filter((agent) => agent.needs_user).length - waiting.length;
  const asking = requests();
  const cards = waiting.map((agent) => agentCard(agent, requestShown(agent, asking.data?.[agent.id])));
  if (linked && (!asking.isBusy || asking.data)) setTimeout(showLinked, 0, waiting, linked);
  const showAll = h("a", { href: linkWith({ client: null }) }, `The filter hides ${count(hidden, "agent")}. Show all`);
  const calm = hidden ? "No agent of this client needs you" : "No agent needs you";
  return section(
    "Needs you",
    hidden > 0 ? showAll : waiting.length > 0 && h("small.key-hint", {}, h("kbd", {}, "j"), " selects a card"),
    asking.error && !live.lostAt && problem(asking.error),
    waiting.length ? h("ul.needs", {}, cards) : empty(calm, "One that waits, asks, fails or dies will appear here."),
  );
}

/** A notice's link names an agent by its pin, or by its client and pid. The address then gives way to the plain one. */
function showLinked(waiting, linked) {
  if (!address().card) return;
  go(linkWith({ card: null }), { replace: true });
  const agent = waiting.find(({ pin, id }) => pin === linked || id === `${linked}:`);
  const card = [...document.querySelectorAll(".need")].find((one) => one.dataset.item === agent?.id);
  if (!card) return tell({ text: "That agent does not need you at the moment." });
  offer(card);
  card.scrollIntoView();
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
