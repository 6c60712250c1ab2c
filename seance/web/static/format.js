// Numbers and times in words. Every time is in seconds since the epoch.

import { now } from "./live.js";

// Nothing here uses `Intl`, since loading its data would take longer than all else that the first view runs.
export const clock = (time) => new Date(time * 1000).toTimeString().slice(0, 5);
export const moment = (time) => `${new Date(time * 1000).toDateString()}, ${clock(time)}`;
export const number = (value) => String(value).replace(/\B(?=(\d{3})+$)/g, ",");
export const plural = (value, noun) => (value === 1 ? noun : `${noun}s`);
export const count = (value, noun) => `${number(value)} ${plural(value, noun)}`;
export const ago = (time) => (now() - time < 60 ? "just now" : `${duration(now() - time)} ago`);

/** Such as "40s", "12m", "1h 5m" or "3d". */
export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${Math.max(0, Math.floor(seconds))}s`;
  if (hours < 1) return `${minutes}m`;
  if (hours < 24) return minutes % 60 ? `${hours}h ${minutes % 60}m` : `${hours}h`;
  return `${Math.floor(hours / 24)}d`;
}

/** The parts that are not empty, with a dot between them. */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}
