// What a waiting agent asks, shown whole, above the ways to answer it.

import { answer, drafts } from "../answers.js";
import { changed } from "../changes.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { icon } from "./icons.js";
import { reply } from "./markdown.js";
import { diff, prose } from "./parts.js";

const OPTION_KEYS = "abcdef"; // The digits change the view, and must never answer instead.

export function asked(request) {
  // A reply's title is only the sentence of it that asks.
  const isRepeated = request.kind === "reply" && request.body;
  return [
    !isRepeated && h("p.reason", {}, prose(request.title)),
    request.note && h("p.note", {}, prose(request.note)),
    request.body && body(request),
    request.caveat && h("p.caveat", {}, icon("warning"), request.caveat),
  ];
}

function body({ body, said, is_diff }) {
  if (said) return reply(said);
  return is_diff ? diff(body) : h("pre", {}, body);
}

/** The elements are new for each request, so a press that began on one cannot end on another's. */
export function answers(request, agent) {
  if (request.progress) return h("p.sent", {}, request.progress);
  const button = (kind, key, given, ...label) => {
    const onclick = (event) => answer(event, agent, request, given);
    const props = { onclick, "aria-keyshortcuts": key, disabled: Boolean(live.lostAt) };
    return h(`button.button.${kind}`, props, label, key && h("kbd", { "aria-hidden": "true" }, key));
  };
  const option = ({ label, description }, index) => {
    const words = h("span", {}, label, description && h("small", {}, description));
    return button("option", OPTION_KEYS[index], { action: "option", option: index + 1 }, words);
  };
  return h(
    "div.answers",
    { key: request.id, "data-request": request.id },
    request.options.map(option),
    request.can_allow && button("primary", "y", { action: "allow" }, request.labels.allow),
    request.can_deny && button("deny", "n", { action: "deny" }, request.labels.deny),
    request.takes_text && replyForm(request, agent),
  );
}

function replyForm(request, agent) {
  const text = drafts.get(agent.id) ?? "";
  function onsubmit(event) {
    event.preventDefault();
    answer(event, agent, request, { action: "text", text });
  }
  function oninput({ target }) {
    drafts.set(agent.id, target.value);
    changed();
  }
  const label = request.labels.write;
  const field = { placeholder: label, "aria-label": label, "aria-keyshortcuts": "r", enterkeyhint: "send" };
  return h(
    "form",
    { onsubmit },
    h("input", { ...field, autocomplete: "off", value: text, oninput }),
    h("button.button", { disabled: !text.trim() || Boolean(live.lostAt) }, "Send"),
  );
}
