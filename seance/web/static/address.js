// The address bar holds the whole view, as in `#/alerts?severity=critical`, so that back and reload work.

import { changed } from "./changes.js";

const places = new Map(); // for each address that was left, how far it was scrolled and which link had the focus
let shown = location.hash;
let sought = null; // the place to return to, once the view has been drawn in full

/** This is the width at which reading.css drops a column, so that an open alert covers the list. */
export const isOneColumn = () => matchMedia("(width < 56rem)").matches;

/** The view's name as `view`, and its parameters. */
export function address() {
  const { hash } = location;
  const split = hash.includes("?") ? hash.indexOf("?") : hash.length;
  return { ...Object.fromEntries(new URLSearchParams(hash.slice(split))), view: hash.slice(2, split) };
}

/** Such as "?a=1". Empty values are left out. */
export function query(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

/** A link to another view. The choice of a client goes along. */
export function linkTo(view, parameters = {}) {
  return `#/${view}${query({ client: address().client, ...parameters })}`;
}

/** A link to this view with some of its parameters changed. */
export function linkWith(changes) {
  const { view, ...parameters } = address();
  return linkTo(view, { ...parameters, ...changes });
}

/** A link to the list of sessions, with the search and the page that it was left at. */
export function linkBackToSessions() {
  return sessionStorage.getItem("sessions") ?? linkTo("sessions");
}

/** With `back`, the view is shown at the place where it was left, as it is after the browser's Back. */
export function go(link, { replace = false, back = false } = {}) {
  const before = address();
  if (replace || link === location.hash) history.replaceState(null, "", link);
  else history.pushState(null, "", link);
  const after = address();
  arrive(back);
  const coversList = after.alert && after.alert !== before.alert && isOneColumn();
  if (after.view !== before.view || after.offset !== before.offset || coversList) scrollTo(0, 0);
}

function arrive(isBack) {
  places.set(shown, { top: scrollY, link: document.activeElement.getAttribute("href") });
  if (shown.startsWith("#/sessions")) sessionStorage.setItem("sessions", shown);
  shown = location.hash;
  sought = isBack && places.get(shown);
  changed();
}

export function returnToPlace() {
  if (!sought || document.querySelector(".loading")) return;
  const row = [...document.querySelectorAll("[data-row]")].find((one) => one.getAttribute("href") === sought.link);
  row?.focus({ preventScroll: true });
  scrollTo(0, sought.top);
  sought = null;
}

export function followLinks() {
  history.scrollRestoration = "manual"; // The browser would scroll before the list is there.
  addEventListener("popstate", () => arrive(true));
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.getAttribute("href"), { back: "back" in link.dataset });
  });
}
