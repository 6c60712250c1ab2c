// The address bar holds the whole view, as in `#/alerts?severity=critical`, so that back and reload work.

import { changed } from "./changes.js";

const ONE_COLUMN = matchMedia("(width < 56rem)"); // This is the width at which reading.css drops a column.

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

export function go(link, { replace = false } = {}) {
  const before = address();
  if (replace || link === location.hash) history.replaceState(null, "", link);
  else history.pushState(null, "", link);
  const after = address();
  const coversList = after.alert && after.alert !== before.alert && ONE_COLUMN.matches;
  if (after.view !== before.view || after.offset !== before.offset || coversList) scrollTo(0, 0);
  changed();
}

export function followLinks() {
  addEventListener("popstate", changed);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.getAttribute("href"));
  });
}
