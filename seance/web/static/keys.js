// The keyboard. A key presses the control that declares it in `aria-keyshortcuts`, so it works where that is shown.

import { jumpToFirst } from "./actions.js";
import { go } from "./address.js";
import { ignoreTyping, isTyping } from "./presses.js";

const STEPS = { j: 1, k: -1 };

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target.matches("input")) {
      leaveField(event);
    } else if (isTyping()) {
      if (event.key === "Enter") event.preventDefault();
      ignoreTyping();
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
  if (!control && /^\S$/u.test(event.key) && event.target.closest(".need")) ignoreTyping();
  if (!control) return;
  event.preventDefault();
  const { top } = control.getBoundingClientRect();
  if (control.matches("input")) control.focus();
  else if (control.closest(".need") && (top < 0 || top > innerHeight)) control.scrollIntoView({ block: "nearest" });
  else control.click();
}

function leaveField(event) {
  if (event.key !== "Escape" && (event.key !== "Enter" || event.target.form)) return;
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
