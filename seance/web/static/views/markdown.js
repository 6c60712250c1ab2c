// An agent's Markdown, which the server has parsed into text and lists such as ["p", "Run ", ["code", "make"]].

import { h } from "../dom.js";

export function markup(nodes) {
  return nodes.map((node) => {
    if (typeof node === "string") return node;
    const [tag, ...children] = node;
    return h(tag, { start: tag === "ol" && children.shift() }, markup(children));
  });
}

export function reply(nodes) {
  return nodes.length > 0 && h("div.reply", {}, markup(nodes));
}
