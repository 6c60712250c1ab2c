// The keyboard. A key presses the control that declares it in `aria-keyshortcuts`, so it works where that is shown.

import { jumpToFirst } from "./actions.js";
import { go } from "./address.js";

const STEPS = { j: 1, k: -1 };
const TYPING_PAUSE_MS = 1500;

let typing = null; // the field that the last key was typed for, and when

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target.matches("input")) {
      typeInField(event);
    } else if (isStillTyping()) {
      event.preventDefault();
    } else if (event.key in STEPS) {
      moveBy(STEPS[event.key]);
    } else if (!event.repeat) {
      if (event.key === "g") jumpToFirst();
      else press(event);
    } else if (event.key === "Enter") {
      event.preventDefault(); // Held down, it would press the focused button again and again.
    }
  });
}

function shown(selector) {
  return [...document.querySelectorAll(selector)].filter((element) => element.getClientRects().length);
}

/** A card's keys work only while it has the focus. They press nothing that is out of sight, but bring it into view. */
function press(event) {
  const control = shown("[aria-keyshortcuts]")
    .filter((one) => one.closest(".need")?.contains(document.activeElement) ?? true)
    .find((one) => one.getAttribute("aria-keyshortcuts") === event.key);
  if (!control) return;
  event.preventDefault();
  const { top } = control.getBoundingClientRect();
  if (control.matches("input")) control.focus();
  else if (control.closest(".need") && (top < 0 || top > innerHeight)) control.scrollIntoView({ block: "nearest" });
  else control.click();
}

/** If a field goes from under the fingers, the rest of the sentence must not be taken for keys. */
function isStillTyping() {
  const isCutOff = typing && !typing.field.isConnected && performance.now() - typing.time < TYPING_PAUSE_MS;
  typing = isCutOff ? { ...typing, time: performance.now() } : null;
  return isCutOff;
}

function typeInField(event) {
  const isDone = event.key === "Escape" || event.key === "Enter";
  typing = isDone ? null : { field: event.target, time: performance.now() };
  if (!isDone || (event.key === "Enter" && event.target.form)) return;
  event.preventDefault();
  event.target.blur();
  if (event.key === "Enter") shown("[data-row]")[0]?.focus();
  else rowAround(event.target)?.focus();
}

function rowAround(element) {
  return element.closest("[data-row='']") ?? element.closest(".need")?.querySelector("[data-row]");
}

/** Move the focus from row to row. A row that is marked "opens" is opened as the focus reaches it. */
function moveBy(step) {
  const rows = shown("[data-row]");
  const open = rows.find((row) => row.hasAttribute("aria-current"));
  const from = rows.indexOf(open ?? rowAround(document.activeElement));
  const row = rows[from < 0 ? 0 : from + step];
  row?.focus();
  if (row?.dataset.row === "opens") go(row.getAttribute("href"), { replace: true });
}
