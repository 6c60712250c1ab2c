// Live agents: a card for each that needs the user, and a row for each of the others.

import { dismiss, jump } from "../actions.js";
import { canAnswer } from "../answers.js";
import { h } from "../dom.js";
import { dotted, duration } from "../format.js";
import { now } from "../live.js";
import { icon } from "./icons.js";
import { markup } from "./markdown.js";
import { badge, prose, sessionLink, shortened } from "./parts.js";
import { answers, asked } from "./request.js";

const ENDINGS = {
  asked: ["waiting", "asked", "Asked"],
  failed: ["bad", "cross", "Failed"],
  died: ["bad", "cross", "Died"],
  interrupted: ["idle", "idle", "Interrupted"],
};
const STATES = {
  "Needs input": ["waiting", "waiting", "Needs input"],
  Running: ["good", "running", "Running"],
  Idle: ["idle", "idle", "Idle"],
};

/** Its tone, its icon and its name. */
function look({ state, ending, is_unknown }) {
  if (is_unknown) return ["waiting", "asked", "Unknown"];
  return (state === "Idle" && ENDINGS[ending]) || STATES[state];
}

function doing(agent) {
  const died = agent.ending === "died" && "Its process ended in mid-turn.";
  const said = agent.message ? markup(agent.said) : agent.tool || died;
  return [said, agent.note && h("span.note", {}, ` (${agent.note})`)];
}

function figures(agent) {
  return dotted(agent.work, ...agent.limits);
}

/** The title and the pane tell apart two agents that share a project and a branch. */
function identity(agent) {
  const pane = agent.pane && `pane ${agent.pane}`;
  const branch = agent.branch && shortened(`· ${agent.branch}`);
  return h(
    "div.who",
    {},
    sessionLink(agent, { "data-row": "" }),
    agent.title && h("span.title", { title: agent.title }, agent.title),
    h("small.place", { title: agent.branch }, h("span", {}, dotted(agent.client, pane)), branch),
  );
}

function elapsed(agent) {
  return agent.since && h("span.elapsed", {}, duration(now() - agent.since));
}

function control(agent, { isMain = false }) {
  if (agent.is_gone) return h("button.button", { onclick: () => dismiss(agent) }, "Dismiss");
  if (!agent.pane) return h("small", { title: "It is in no Séance or tmux pane that is known." }, "No known pane");
  const props = { title: `${agent.terminal} pane ${agent.pane}` };
  const kind = isMain ? "button.button.primary" : "button.button";
  return h(kind, { ...props, onclick: () => jump(agent) }, "Jump to pane", icon("jump"));
}

/** Without a request that can be answered from here, the card's main button is the way to the pane. */
export function agentCard(agent, request) {
  const isAnswerable = request && canAnswer(request);
  return h(
    `li.card.need.${look(agent)[0]}`,
    { key: agent.id, "data-item": agent.id },
    h("header", {}, identity(agent), h("div.line", {}, elapsed(agent), badge(...look(agent)))),
    request ? asked(request) : h("p.reason", {}, doing(agent)),
    isAnswerable && answers(request, agent),
    request?.obstacle && h("small", {}, prose(request.obstacle)),
    h("footer.line", {}, h("small", {}, figures(agent)), control(agent, { isMain: !isAnswerable })),
  );
}

export function agentRow(agent) {
  return h(
    "li.agent",
    { key: agent.id, "data-item": agent.id },
    identity(agent),
    h("div.line", {}, elapsed(agent), badge(...look(agent))),
    h("p", {}, doing(agent), figures(agent) && h("small", {}, figures(agent))),
    control(agent, {}),
  );
}

/** The present state of the agent on a session's page. */
export function agentBanner(agent) {
  const tone = agent.needs_user ? look(agent)[0] : "";
  const state = h("div.line", {}, badge(...look(agent)), elapsed(agent));
  const options = { isMain: agent.needs_user };
  return h("div.card.present", { class: tone }, state, h("p", {}, doing(agent)), control(agent, options));
}
