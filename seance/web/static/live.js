// The stream of events from the server, and getting it back when it is lost.

import { changed } from "./changes.js";

const RETRY_MS = 1000;
const LONGEST_SILENCE_MS = 12_000; // The server sends a heartbeat every five seconds.

export const live = {
  connection: "connecting", // or "open", "lost" or "refused"
  lostAt: null,
  epoch: 0, // This counts connections, since a restarted server numbers its versions afresh.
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

export function connect() {
  const source = new EventSource("/api/events");
  let watchdog = setTimeout(lose, LONGEST_SILENCE_MS);

  function hear() {
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, LONGEST_SILENCE_MS);
  }

  function lose() {
    // A browser gives up on a stream by itself only when the server has answered, and has refused it.
    const isRefused = source.readyState === EventSource.CLOSED;
    clearTimeout(watchdog);
    source.close();
    Object.assign(live, { connection: isRefused ? "refused" : "lost", lostAt: now() });
    changed();
    setTimeout(connect, RETRY_MS);
  }

  source.addEventListener("error", lose);
  source.addEventListener("heartbeat", hear);
  source.addEventListener("state", ({ data }) => {
    hear();
    if (live.connection !== "open") live.epoch += 1;
    Object.assign(live, JSON.parse(data), { connection: "open", lostAt: null });
    changed();
  });
}
