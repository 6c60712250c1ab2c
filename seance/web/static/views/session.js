// One session: its turns as receipts, the latest first, and a turn's conversation on request.

import { go, linkBackToSessions, linkTo, linkWith } from "../address.js";
import { h } from "../dom.js";
import { count, dotted, duration, moment } from "../format.js";
import { live } from "../live.js";
import { load } from "../requests.js";
import { agentBanner } from "./agents.js";
import { othersFiles, ownFiles } from "./files.js";
import { icon } from "./icons.js";
import { reply } from "./markdown.js";
import { answered, badge, empty, pager, problem, projectName, prose } from "./parts.js";
import { undoControls } from "./undo.js";

const TURNS = 20;
const REMARKS = 100;
const ENDINGS = {
  completed: ["good", "check", "Completed"],
  asked: ["waiting", "asked", "Asked"],
  interrupted: ["idle", "idle", "Interrupted"],
  failed: ["bad", "cross", "Failed"],
  died: ["bad", "cross", "Died"],
};
const VERDICTS = {
  passed: ["good", "check", "Passed"],
  failed: ["bad", "cross", "Failed"],
  stale: ["waiting", "warning", "Ran on other code"],
  unknown: ["idle", "asked", "Result unknown"],
  skipped: ["waiting", "warning", "Not run since the last edit"],
};
const KINDS = { tests: "Tests", lint: "Lint", types: "Types", build: "Build" };
const SPEAKERS = { user: "You", agent: "Agent" };
const MISHAPS = { failed: "failed", not_run: "did not run", pending: "no result yet" };

let isArriving = false; // The open turn has yet to be scrolled to.

export function session(here) {
  const { pin, offset, alert, log, line } = here;
  const asked = { pin, offset, alert, log, line, limit: TURNS };
  const page = load("turns", asked, [live.logs_version, live.alerts_version]);
  const draw = (answer) => {
    if (alert || log) setTimeout(openSought, 0, answer, location.hash);
    else if (isArriving) setTimeout(showOpenTurn);
    const agent = live.agents?.find((one) => one.pin === answer.pin);
    return [
      heading(answer),
      agent && agentBanner(agent),
      answer.problems.map(problem),
      !answer.total && empty("No turn yet", "A receipt appears here once the agent has been given a prompt."),
      h(
        "ol.turns",
        {},
        answer.items.map((turn) => receipt(turn, here)),
      ),
      pager(offset, TURNS, answer.total),
    ];
  };
  const back = { href: linkBackToSessions(), "data-back": "", "aria-keyshortcuts": "Escape" };
  return h("div.page", { key: pin }, h("a.back", back, icon("back"), "Sessions"), answered(page, draw));
}

/** A link to an alert or a line gives way to the address of its turn. */
function openSought({ sought, total }, hash) {
  if (hash !== location.hash) return;
  const offset = sought && Math.floor((total - sought) / TURNS) * TURNS;
  isArriving = true;
  go(linkWith({ turn: sought, offset, alert: null, log: null, line: null }), { replace: true });
}

function showOpenTurn() {
  isArriving = false;
  document.querySelector(".receipt:has([aria-expanded=true])")?.scrollIntoView();
}

function heading(answer) {
  return h(
    "header",
    {},
    h("h2", {}, projectName(answer), answer.title && h("span", {}, ` ${answer.title}`)),
    h("small", {}, dotted(answer.client, answer.folder, answer.branch, count(answer.total, "turn"))),
    h("code", { title: "Its pin, by which commands such as observe and export name it" }, answer.pin),
  );
}

function receipt(turn, here) {
  const isOpen = here.turn === String(turn.number);
  const began = turn.started && moment(Date.parse(turn.started) / 1000);
  const toggle = { href: linkWith({ turn: !isOpen && turn.number, from: null }), "aria-expanded": String(isOpen) };
  const used = dotted(
    turn.commands && count(turn.commands, "command"),
    turn.tokens && count(turn.tokens, "token"),
    turn.context && `context at ${turn.context}`,
  );
  return h(
    "li.card.receipt",
    { key: turn.number },
    h(
      "div.line",
      {},
      h("h3", {}, `Turn ${turn.number}`),
      h("small", {}, dotted(began, turn.duration && duration(turn.duration))),
      badge(...(ENDINGS[turn.ending] ?? ["idle", "running", "Open"])),
    ),
    turn.prompt && h("p.prompt", {}, prose(turn.prompt)),
    turn.headline && h("p", {}, h("strong", {}, turn.headline)),
    h("dl", {}, facts(turn)),
    turn.basis === "checkout" && turn.files.length > 0 && undoControls({ pin: here.pin, turn: turn.number }),
    h(
      "div.line",
      {},
      h("small", {}, used),
      h("a.button", { ...toggle, "data-row": "" }, isOpen ? "Hide conversation" : "Show conversation"),
    ),
    isOpen && conversation(turn, here),
  );
}

function facts(turn) {
  const { checks, alerts, commits, said } = turn;
  const fact = (label, content) => content && [h("dt", {}, label), h("dd", {}, content)];
  const list = (items, draw) =>
    items.length > 0 &&
    h(
      "ul",
      {},
      items.map((item) => h("li", {}, draw(item))),
    );
  const isForReview = (alert) => alert.attention === "review";
  const skipped = turn.not_run.filter(({ kind }) => checks.every((check) => check.kind !== kind));
  const worstFirst = [...checks, ...skipped].sort((a, b) => (b.verdict === "failed") - (a.verdict === "failed"));
  return [
    fact(
      "Review",
      list(alerts.filter(isForReview), (alert) => [alertLink(alert), " ", prose(alert.detail)]),
    ),
    fact("Checks", turn.unchecked && badge("waiting", "warning", "Unchecked")),
    ...worstFirst.map(({ kind, verdict = "skipped", command, was }) =>
      fact(KINDS[kind], [badge(...VERDICTS[verdict]), " ", h("code", {}, command), was && ` (then ${was})`]),
    ),
    fact(
      "Alerts",
      list(
        alerts.filter((alert) => !isForReview(alert)),
        alertLink,
      ),
    ),
    fact("Changed", ownFiles(turn)),
    fact("Others", othersFiles(turn)),
    fact(
      "Commits",
      list(commits, ({ sha, subject }) => [sha && h("code", {}, sha), ` ${subject}`]),
    ),
    fact("Git", turn.git_in_words),
    fact("Said", reply(said)),
  ];
}

function alertLink({ id, pin, severity, title, acknowledged }) {
  const href = linkTo("alerts", { pin, show: "all", alert: id });
  return [h(`a.flag.${severity}`, { href }, icon(severity), title), acknowledged && h("small", {}, " acknowledged")];
}

function conversation(turn, { pin, from }) {
  // Only an open turn can have more to say.
  const version = turn.ending ?? live.logs_version;
  const page = load("conversation", { pin, turn: turn.number, offset: from, limit: REMARKS }, version);
  return answered(page, ({ items, total }) => [
    h("ol.conversation", { "aria-label": "Conversation" }, items.map(remark)),
    pager(from, REMARKS, total, { name: "from", back: "Earlier", on: "Later" }),
  ]);
}

function remark({ kind, text, said, tool, outcome }) {
  const mishap = MISHAPS[outcome] && h("small", {}, ` (${MISHAPS[outcome]})`);
  const body = kind === "call" ? [h("span.path", {}, text), mishap] : prose(text);
  return h(`li.from-${kind}`, {}, h("b", {}, SPEAKERS[kind] ?? tool), said ? reply(said) : h("p", {}, body));
}
