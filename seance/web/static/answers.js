// Answering the waiting agents. Every answer names the request that was on the screen, and is sent once.

import { tell } from "./actions.js";
import { changed } from "./changes.js";
import { live, now } from "./live.js";
import { offer, wasRead } from "./presses.js";
import { load, post } from "./requests.js";

const LOOK_SECONDS = 2; // One dialog can replace another with no change in the agent's state.

export const sent = new Map(); // for each request that this tab has answered, how far that has got
export const drafts = new Map(); // for each agent, the reply that has been typed so far
let settled = 0;
let look = 0;

/** What each waiting agent asks, by the agent's id, as `data`. No pane is read for a tab that is hidden. */
export function requests() {
  const waiting = live.agents.filter((agent) => agent.needs_user && !agent.is_gone);
  if (!waiting.length) return {};
  if (!document.hidden) look = Math.floor(now() / LOOK_SECONDS);
  return load("requests", {}, [look, settled, waiting.map(({ id, since }) => [id, since])]);
}

export async function answer(event, agent, request, reply) {
  if (sent.has(request.id)) return;
  if (!wasRead(event)) {
    tell({ text: "That card had just changed or moved, so nothing was sent.", isError: true });
    return;
  }
  sent.set(request.id, "Sending…");
  moveOn(event.target.closest(".need"), event.detail > 0);
  changed();
  try {
    const { outcome } = await post("answer", { id: agent.id, request: request.id, ...reply });
    sent.set(request.id, "Answered");
    drafts.delete(agent.id);
    tell({ text: outcome });
  } catch (error) {
    sent.delete(request.id);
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
