// The files in a turn's receipt. A long list shows its start, and opens in full.

import { h } from "../dom.js";
import { count, dotted, number } from "../format.js";

const SHOWN = 12;

export function ownFiles({ files, more_files, commands, basis, no_snapshot }) {
  const ground = basis === "checkout" ? "By the checkout" : `By the log alone${no_snapshot ? `: ${no_snapshot}` : ""}`;
  if (!(files.length || commands || no_snapshot)) return null;
  return [
    files.length ? list(files, "perhaps also by") : h("p", {}, "No files"),
    h("small", {}, dotted(more_files && `${count(more_files, "more change")} not listed`, ground)),
  ];
}

export function othersFiles({ other_files }) {
  return other_files.length > 0 && list(other_files, "by");
}

function list(files, by) {
  const items = (some) =>
    h(
      "ul",
      {},
      some.map((one) => h("li", {}, file(one, by))),
    );
  const rest = files.slice(SHOWN);
  return [
    items(files.slice(0, SHOWN)),
    rest.length > 0 && h("details", {}, h("summary", {}, `and ${number(rest.length)} more`), items(rest)),
  ];
}

function file({ path, added, removed, change, old_path, left_out, by, overwritten_by }, byWords) {
  const remarks = dotted(
    old_path ? `renamed from ${old_path}` : change !== "modified" && change,
    left_out && `in no snapshot: ${left_out}`,
    by && `${byWords} ${by}`,
    overwritten_by && `overwritten since by ${overwritten_by}`,
  );
  return [
    h("span.path", {}, path),
    added + removed > 0 && [h("ins", {}, ` +${number(added)}`), h("del", {}, ` −${number(removed)}`)],
    remarks && h("small", {}, ` ${remarks}`),
  ];
}
