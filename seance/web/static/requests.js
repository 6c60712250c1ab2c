// Asking the server. A view names what it needs each time that it is drawn, and is drawn again when that arrives.

import { query } from "./address.js";
import { changed } from "./changes.js";
import { live } from "./live.js";

const QUICK_MS = 100;
const latest = new Map(); // for each route, what was last asked of it and what it answered

/**
 * The route's latest answer as `{ data, error }`. It is asked again when the parameters or `version` change.
 * With `keep`, the answer to the earlier parameters stands in while `isStale`, so that a list does not flicker.
 */
export function load(route, parameters, version, { keep = false } = {}) {
  const url = `/api/${route}${query(parameters)}`;
  const wanted = `${live.epoch} ${version}`;
  let entry = latest.get(route);
  if (entry?.url !== url) {
    entry = { url, data: keep ? entry?.data : undefined, isStale: true };
    latest.set(route, entry);
  }
  if (live.connection === "open" && !entry.isBusy && entry.version !== wanted) refresh(entry, wanted);
  return entry;
}

export function post(route, body) {
  const headers = { "Content-Type": "application/json" };
  return ask(`/api/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
}

async function refresh(entry, version) {
  const started = performance.now();
  Object.assign(entry, { isBusy: true, version });
  try {
    Object.assign(entry, { data: await ask(entry.url), error: null, isStale: false });
  } catch (error) {
    Object.assign(entry, { error: error.message, isBadAddress: [400, 404].includes(error.cause) });
  }
  changed();
  // A slow answer earns the server a rest, or a busy agent with a huge log would keep it working without a break.
  const rest = performance.now() - started - QUICK_MS;
  if (rest > 0) await new Promise((resolve) => setTimeout(resolve, rest));
  entry.isBusy = false;
  changed();
}

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Error(answer?.error ?? `The server failed, with status ${response.status}.`, { cause: response.status });
}
