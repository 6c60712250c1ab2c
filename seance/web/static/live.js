// The stream of events from the server, and getting it back when it is lost.
// A browser opens only six connections to a server, so one tab at a time holds the stream and relays it to the rest.

import { changed } from "./changes.js";

const RETRY_MS = 1000;
const LONGEST_SILENCE_MS = 12_000; // The server sends a heartbeat every five seconds.

const tabs = new BroadcastChannel("events");
let source = null; // the stream, while this tab holds it
let silence;
let unanswered;
let relayed = null; // what this tab last told the others, while it holds the stream

export const live = {
  connection: "connecting", // or "open", "lost" or "refused"
  lostAt: null,
  epoch: 0, // This names the connection, since a restarted server numbers its versions afresh.
  agents: null,
  is_reading_history: true,
  problems: [],
  alerts_version: 0,
  logs_version: 0,
};

/** The time that the page is true for. It stands still while the server is lost. */
export function now() {
  return live.lostAt ?? Date.now() / 1000;
}

export async function connect() {
  tabs.onmessage = ({ data }) => (data ? hear(data) : relayed && tabs.postMessage(relayed));
  addEventListener("visibilitychange", askOrTakeOver);
  askOrTakeOver();
  for (;;) {
    await hold();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** The message null asks how things stand. A phone freezes the tabs that are not shown, and then none answers. */
function askOrTakeOver() {
  if (document.hidden || source) return;
  tabs.postMessage(null);
  clearTimeout(unanswered);
  unanswered = setTimeout(() => source || hold({ steal: true }), RETRY_MS);
}

async function hold(options = {}) {
  const taken = new AbortController();
  await navigator.locks.request("events", options, () => relayUntilLost(taken.signal)).catch(() => taken.abort());
}

function hear(news) {
  const isOpen = news.connection === "open";
  clearTimeout(silence);
  clearTimeout(unanswered);
  if (isOpen) silence = setTimeout(hear, LONGEST_SILENCE_MS, { connection: "lost" });
  Object.assign(live, news, { lostAt: isOpen ? null : now() });
  changed();
}

function relay(news) {
  relayed = news;
  tabs.postMessage(news);
  hear(news);
}

function relayUntilLost(taken) {
  source = new EventSource("/api/events");
  const epoch = crypto.randomUUID();
  return new Promise((release) => {
    let watchdog = setTimeout(lose, LONGEST_SILENCE_MS);

    function pass(news) {
      clearTimeout(watchdog);
      watchdog = setTimeout(lose, LONGEST_SILENCE_MS);
      relay(news);
    }

    function lose() {
      // A browser gives up on a stream by itself only when the server has answered, and has refused it.
      relay({ connection: source.readyState === EventSource.CLOSED ? "refused" : "lost" });
      end();
    }

    function end() {
      clearTimeout(watchdog);
      source.close();
      source = relayed = null;
      taken.onabort = null;
      release();
    }

    taken.onabort = end;
    source.addEventListener("error", lose);
    source.addEventListener("heartbeat", () => pass(relayed));
    source.addEventListener("state", ({ data }) => pass({ ...JSON.parse(data), connection: "open", epoch }));
  });
}
