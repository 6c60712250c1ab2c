// Answering the waiting agents. Every answer names the request that was on the screen, and is sent once.

import { tell } from "./actions.js";
import { changed } from "./changes.js";
import { live, now } from "./live.js";
import { offer, wasRead } from "./presses.js";
import { load, post } from "./requests.js";

const LOOK_SECONDS = 2; // One dialog can replace another with no change in the agent's state.
const CATCH_UP_MS = 3000; // An agent that has taken its answer may be said to wait for this much longer.

const sent = new Map(); // for each agent, the last request that this tab answered, and when that was taken
export const drafts = new Map(); // for each agent, the reply that has been typed so far
let settled = 0;
let look = 0;

/** What each waiting agent asks, by the agent's id, as `data`. A hidden tab does not look again on a timer. */
export function requests() {
  const waiting = live.agents.filter((agent) => agent.needs_user && !agent.is_gone);
  if (!waiting.length) return {};
  if (!document.hidden) look = Math.floor(now() / LOOK_SECONDS);
  return load("requests", {}, [look, settled, waiting.map(({ id, since }) => [id, since])]);
}

export function canAnswer({ can_allow, can_deny, options, takes_text }) {
  return can_allow || can_deny || options.length > 0 || takes_text;
}

/** A card keeps the request that it answered, with its `progress`, while the pane is on its way to what comes next. */
export function requestShown(agent, latest) {
  const { request, takenAt } = sent.get(agent.id) ?? {};
  if (!request) return latest;
  if (!takenAt) return { ...request, progress: "Sending…" };
  const isPast = latest && canAnswer(latest) ? latest.id !== request.id : performance.now() - takenAt > CATCH_UP_MS;
  return isPast ? latest : { ...request, progress: "Answered" };
}

export async function answer(event, agent, request, reply) {
  if (!wasRead(event)) {
    tell({ text: "That card had just changed or moved, so nothing was sent.", isError: true });
    return;
  }
  sent.set(agent.id, { request });
  moveOn(event.target.closest(".need"), event.detail > 0);
  changed();
  try {
    const { outcome } = await post("answer", { id: agent.id, request: request.id, ...reply });
    sent.set(agent.id, { request, takenAt: performance.now() });
    drafts.delete(agent.id);
    tell({ text: outcome });
  } catch (error) {
    sent.delete(agent.id);
    tell({ text: error.message, isError: true });
  }
  settled += 1;
  changed();
}

/** A pointer finds the next card by itself, and the page must not scroll under it. */
function moveOn(card, isPointer) {
  const cards = [...card.parentNode.children];
  const others = [...cards.slice(cards.indexOf(card) + 1), ...cards.slice(0, cards.indexOf(card))];
  const next = others.find((other) => other.querySelector("[data-request] button"));
  if (next && !isPointer) offer(next);
  else document.activeElement.blur();
}
