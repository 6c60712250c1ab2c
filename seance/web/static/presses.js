// An answer cannot be undone, so a press counts only if its card has held still for long enough to be read.

const READING_MS = 600;
const TYPING_PAUSE_MS = 1500;

const cards = new WeakMap(); // for each card: its request and its place, and since when each has been so
let ignoredUntil = 0;

export const isTyping = () => performance.now() < ignoredUntil;

/** Take keys for words, and not for commands, until the typing pauses. A sentence must never answer a card. */
export function ignoreTyping() {
  ignoredUntil = performance.now() + TYPING_PAUSE_MS;
}

/** Call this after each drawing, with the element that had the focus before it. */
export function noteChanges(focused) {
  const now = performance.now();
  if (focused.matches("input") && !focused.isConnected) ignoreTyping();
  for (const card of document.querySelectorAll(".need")) {
    const buttons = card.querySelector("[data-request]");
    const [request, place] = [buttons?.dataset.request, `${buttons?.offsetLeft} ${buttons?.offsetTop}`];
    const before = cards.get(card);
    const gotFocus = card.contains(document.activeElement) && !card.contains(focused);
    const isNew = !before || request !== before.request;
    const movedAt = isNew || place !== before.place ? now : before.movedAt;
    cards.set(card, { request, place, movedAt, shownAt: isNew || gotFocus ? now : before.shownAt });
  }
}

/** Give the focus to a card that the user did not choose. */
export function offer(card) {
  card.querySelector("[data-row]").focus();
  const known = cards.get(card);
  if (known) known.shownAt = performance.now();
}

/** A key goes to the card that has the focus, wherever that has moved. A finger lands on whatever is under it. */
export function wasRead({ target, detail: clicks }) {
  const { shownAt, movedAt } = cards.get(target.closest(".need"));
  return performance.now() - (clicks ? movedAt : shownAt) >= READING_MS;
}
