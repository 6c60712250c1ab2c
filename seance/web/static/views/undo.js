// The buttons that show a turn's diff or undo it, and the panel that they open. One panel is open at a time.

import { changed } from "../changes.js";
import { h } from "../dom.js";
import { load, post } from "../requests.js";
import { answered, problem } from "./parts.js";

const TAGS = { added: "ins", removed: "del", context: "span", header: "span.file", hunk: "span.file" };

let panel = null; // { owner, view, which, visit, outcome }
let visits = 0;

function open(owner, view, which) {
  panel = view && { owner, view, which, visit: ++visits };
  changed();
}

/** `which` names the turn, as `{ pin, turn }` or `{ alert }`. */
export function undoControls(which) {
  const owner = JSON.stringify(which);
  const view = panel?.owner === owner ? panel.view : null;
  const toggle = (own, label) => {
    const onclick = () => open(owner, view !== own && own, which);
    return h("button.button", { onclick, "aria-expanded": String(view === own) }, label);
  };
  return h(
    "div.undo",
    {},
    h("div.controls", {}, toggle(diff, "Show changes"), toggle(undoing, "Undo this turn…")),
    view?.(panel),
  );
}

/** A panel that is opened again asks afresh, and shows nothing of its last visit meanwhile. */
function asked(route, { which, visit }) {
  const { data, error } = load(route, { ...which, visit });
  return { data, error };
}

function diff(shown) {
  return answered(asked("changes", shown), ({ agent, session_id, turn, files, lines, is_cut }) => [
    !files.length && h("p", {}, "This turn changed no file in the checkout."),
    files.map(({ path, change, left_out }) => left_out && h("p", {}, `Not shown: ${path}, ${change} (${left_out})`)),
    lines.length > 0 &&
      h(
        "pre.diff",
        {},
        lines.filter(isNews).map(({ kind, text }) => h(TAGS[kind], {}, text)),
      ),
    is_cut &&
      h("p", {}, "For the rest: ", h("code", {}, `seance-monitor changes ${agent}:${session_id} --turn ${turn}`)),
  ]);
}

/** A file's first header line has named it already. */
function isNews({ kind, text }) {
  return kind !== "header" || !/^(---|\+\+\+) /.test(text);
}

function undoing(shown) {
  if (shown.outcome) return outcome(shown);
  return answered(asked("undo-preview", shown), ({ heading, lines, question }) => [
    h("pre", {}, [heading, ...lines].join("\n")),
    question
      ? h(
          "div.controls",
          {},
          h("button.button.primary", { onclick: () => confirm(shown) }, question.replace("?", "")),
          h("button.button", { onclick: () => open() }, "Cancel"),
        )
      : h("p", {}, "There is nothing to put back."),
  ]);
}

async function confirm(shown) {
  if (shown.outcome) return;
  shown.outcome = {};
  changed();
  shown.outcome = await post("undo-turn", shown.which).then(
    (data) => ({ data }),
    (error) => ({ error: error.message }),
  );
  changed();
}

function outcome({ owner, outcome: { data, error } }) {
  if (!data) return error ? problem(error) : h("p.loading", {}, "Putting the files back…");
  const reverse = { onclick: () => open(owner, undoing, { reverse: data.number }) };
  return [
    h("pre", { role: "status" }, data.lines.join("\n")),
    data.number && h("div.controls", {}, h("button.button", reverse, "Reverse this…")),
    data.number && h("small", {}, "Or later: ", h("code", {}, `seance-monitor undo --reverse ${data.number}`)),
  ];
}
