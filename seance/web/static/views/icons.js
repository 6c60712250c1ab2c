// Each meaning has a shape of its own, so that none rests on colour alone.

import { h } from "../dom.js";

const PATHS = {
  waiting: "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8zM6.4 5.8v4.4M9.6 5.8v4.4",
  asked: "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8zM6.2 6.4a1.8 1.8 0 1 1 1.8 2M8 11v.1",
  running: "M4.5 2.8v10.4L13 8z",
  idle: "M8 3.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9z",
  critical: "M5.4 1.8h5.2l3.6 3.6v5.2l-3.6 3.6H5.4l-3.6-3.6V5.4zM8 4.8v3.7M8 11v.1",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  cross: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5l3.3 3.3L13 4.7",
  jump: "M5 11l6-6M5.5 4.5h6v6",
  download: "M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M3 13.5h10",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",
  mute: "M2.5 6v4h2.3L8 13V3L4.8 6zM11 6.3l3.4 3.4M14.4 6.3L11 9.7",
  back: "M9.5 3.5L5 8l4.5 4.5",
};

export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
}
