// One alert, from the user's prompt to the way back.

import { acknowledge, mute, reopen } from "../actions.js";
import { address, go, isOneColumn, linkTo, linkWith } from "../address.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { live } from "../live.js";
import { load } from "../requests.js";
import { icon } from "./icons.js";
import { reply } from "./markdown.js";
import { answered, badge, diff, prose, sessionLink } from "./parts.js";
import { undoControls } from "./undo.js";

const SEVERITIES = { critical: ["bad", "critical", "Critical"], warning: ["waiting", "warning", "Warning"] };
const OUTCOMES = { pending: "Not confirmed", not_run: "Did not run", failed: "Ran and failed" };

export function story(id, next) {
  const close = { href: linkWith({ alert: null }), "aria-keyshortcuts": "Escape", "aria-label": "Close this alert" };
  return h(
    "article.card.story",
    { "aria-label": "Story" },
    h("a.button.plain.close", { ...close, "data-back": isOneColumn() && "" }, icon("cross")),
    answered(load("alert", { id }, live.alerts_version), (alert) => [
      heading(alert),
      controls(alert, next),
      answered(load("story", { id }, alert.outcome), (told) => telling(alert, told)),
      alert.outcome !== "not_run" && undoControls({ alert: id }),
      facts(alert),
    ]),
  );
}

function heading(alert) {
  return h(
    "header",
    {},
    h(
      "div.badges",
      {},
      badge(...SEVERITIES[alert.severity]),
      OUTCOMES[alert.outcome] && badge("idle", "idle", OUTCOMES[alert.outcome]),
      alert.acknowledged && badge("good", "check", "Acknowledged"),
    ),
    h("h2", {}, alert.title),
    h("small", {}, sessionLink(alert, {}, { alert: alert.id }), ` · ${alert.client} · ${moment(alert.time)}`),
    h("p", {}, prose(alert.detail)),
    h("p", {}, h("small", {}, prose(alert.because))),
  );
}

function controls({ id, acknowledged, muted, path, project }, next) {
  async function thenMoveOn(work) {
    if ((await work) && address().alert === id) go(linkWith({ alert: next }), { replace: true });
  }
  const seen = { onclick: () => thenMoveOn(acknowledge([id])), "aria-keyshortcuts": "a" };
  const muting = (scope, label, key) =>
    h("button.button", { onclick: () => thenMoveOn(mute(id, scope)), "aria-keyshortcuts": key }, label);
  const scopes = [
    muting("target", [icon("mute"), `Mute this ${path ? "file" : "command"}`], "m"),
    project && muting("project", "Mute the rule in this project"),
    muting("everywhere", "Mute the rule everywhere"),
  ];
  return h(
    "div.controls",
    {},
    acknowledged
      ? h("button.button", { onclick: () => reopen([id]) }, "Reopen")
      : h("button.button.primary", seen, icon("check"), "Acknowledge"),
    muted ? h("a.button", { href: linkTo("mutes") }, icon("mute"), "See what is muted") : scopes,
  );
}

function telling(alert, told) {
  const part = (label, content) => content && h("div.part", {}, h("h3", {}, label), content);
  const quote = (text) => text && h("blockquote", {}, prose(text));
  const sentence = (text) => text && h("p", {}, prose(text));
  return [
    part("You said", quote(told.prompt)),
    part("Relied on", quote(told.relied_on)),
    part("The agent said", told.agent_said && h("blockquote", {}, reply(told.said))),
    part("Command", alert.command && h("pre", {}, alert.command)),
    part("Diff", told.diff && diff(told.diff, alert.cwd)),
    part("Approval", sentence(told.approval)),
    part("The way back", sentence(told.recovery)),
    part("Note", sentence(told.note)),
  ];
}

function facts(alert) {
  const rows = Object.entries(alert.facts).filter(([name]) => name !== "Command");
  const fact = ([name, value]) => [h("dt", {}, name), h("dd", {}, value)];
  return h("details", {}, h("summary", {}, "Rule and evidence"), h("dl", {}, [...rows, ["Id", alert.id]].map(fact)));
}
