// The keyboard. A key presses the control that declares it in `aria-keyshortcuts`, so it works where that is shown.

import { jumpToFirst } from "./actions.js";
import { go } from "./address.js";

const STEPS = { j: 1, k: -1 };

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target.matches("input")) {
      leaveField(event);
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

function press(event) {
  const control = shown("[aria-keyshortcuts]").find((one) => one.getAttribute("aria-keyshortcuts") === event.key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
}

function leaveField(event) {
  if (event.key !== "Escape" && event.key !== "Enter") return;
  event.preventDefault();
  event.target.blur();
  if (event.key === "Enter") shown("[data-row]")[0]?.focus();
}

/** Move the focus from row to row. A row that is marked "opens" is opened as the focus reaches it. */
function moveBy(step) {
  const rows = shown("[data-row]");
  const open = rows.find((row) => row.hasAttribute("aria-current"));
  const from = rows.indexOf(open ?? document.activeElement.closest("[data-row='']"));
  const row = rows[from < 0 ? 0 : from + step];
  row?.focus();
  if (row?.dataset.row === "opens") go(row.getAttribute("href"), { replace: true });
}
