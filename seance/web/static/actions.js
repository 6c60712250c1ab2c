// What the user can do, and the notice that says how it went and offers to undo it.

import { changed } from "./changes.js";
import { count } from "./format.js";
import { live } from "./live.js";
import { post } from "./requests.js";

const NOTICE_MS = 15_000;
const MOST_IDS = 200;
const READING_MS = 500; // Nobody has read the next item this soon after it took the last one's place.

export let notice = null; // { text, detail, undo, isError }
let timer;
let readyAt = 0;

export function tell(next) {
  notice = next;
  clearTimeout(timer);
  // The way to undo something stays until the user has moved on.
  if (next && !next.undo) timer = setTimeout(tell, NOTICE_MS, null);
  changed();
}

/** Make an action of a task that returns its notice. The action resolves to whether it worked. */
function action(task) {
  return async (...given) => {
    try {
      tell(await task(...given));
      return true;
    } catch (error) {
      tell({ text: error.message, isError: true });
      return false;
    }
  };
}

/** An action that puts another item or button in its own place. A second press would hit that one, so it is dropped. */
function single(task) {
  const act = action(task);
  return async (...given) => {
    if (performance.now() < readyAt) return false;
    readyAt = Number.POSITIVE_INFINITY;
    const worked = await act(...given);
    readyAt = worked ? performance.now() + READING_MS : 0;
    return worked;
  };
}

/** The second click of a double click on a button must not reach whatever has moved under the pointer. */
export function ignoreDoubleClicks() {
  let beganOnButton = false;
  function filter(event) {
    if (event.detail < 2) {
      beganOnButton = Boolean(event.target.closest("button"));
    } else if (beganOnButton) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  addEventListener("click", filter, { capture: true });
}

export function undo() {
  readyAt = 0;
  notice.undo();
  tell(null);
}

async function reopening(ids) {
  for (let start = 0; start < ids.length; start += MOST_IDS) {
    await post("reopen", { ids: ids.slice(start, start + MOST_IDS) });
  }
  return { text: `Reopened ${count(ids.length, "alert")}.` };
}

export const reopen = single(reopening);

function acknowledged(ids) {
  return { text: `Acknowledged ${count(ids.length, "alert")}.`, undo: () => action(reopening)(ids) };
}

export const acknowledge = single(async (ids) => {
  await post("acknowledge", { ids });
  return acknowledged(ids);
});

/** Every page of the list that these filters give. */
export const acknowledgeAll = single(async (filters) => acknowledged((await post("acknowledge-all", filters)).ids));

export const mute = single(async (alert, scope) => {
  const { id, toml } = await post("mute", { id: alert, scope });
  return { text: "Muted. This was added to config.toml:", detail: toml, undo: () => unmute(id) };
});

export const unmute = single(async (id) => {
  const { toml } = await post("unmute", { id });
  return { text: "Unmuted. This was removed from config.toml:", detail: toml };
});

export const jump = action(async (agent) => {
  const { outcome } = await post("jump", { id: agent.id });
  return { text: outcome };
});

export function jumpToFirst() {
  const first = live.agents?.find((agent) => agent.needs_user && agent.pane && !agent.is_gone);
  if (first) jump(first);
  else tell({ text: "No agent in a known pane needs you." });
}

export const dismiss = single(async (agent) => {
  await post("dismiss", { id: agent.id });
  return { text: `Dismissed ${agent.client} in ${agent.project}.`, undo: () => restore(agent) };
});

const restore = action(async (agent) => {
  await post("restore", { id: agent.id });
  return { text: `Restored ${agent.client} in ${agent.project}.` };
});
