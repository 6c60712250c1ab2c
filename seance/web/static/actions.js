// What the user can do, and the notice that says how it went and offers to undo it.

import { changed } from "./changes.js";
import { count } from "./format.js";
import { post } from "./requests.js";

const NOTICE_MS = 15_000;

export let notice = null; // { text, detail, undo, isError }
let timer;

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

export const acknowledge = action(async (ids) => {
  await post("acknowledge", { ids });
  return { text: `Acknowledged ${count(ids.length, "alert")}.`, undo: () => reopen(ids) };
});

export const reopen = action(async (ids) => {
  await post("reopen", { ids });
  return { text: `Reopened ${count(ids.length, "alert")}.` };
});

export const mute = action(async (id) => {
  const { toml } = await post("mute", { id });
  return { text: "Muted. This was added to config.toml:", detail: toml, undo: () => unmute(id) };
});

const unmute = action(async (id) => {
  const { toml } = await post("unmute", { id });
  return { text: "Unmuted. This was removed from config.toml:", detail: toml };
});

export const jump = action(async (agent) => {
  const { outcome } = await post("jump", { id: agent.id });
  return { text: outcome };
});

export const dismiss = action(async (agent) => {
  await post("dismiss", { id: agent.id });
  return { text: `Dismissed ${agent.client} in ${agent.project}.` };
});
