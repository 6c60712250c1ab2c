// Views describe the page, and this module makes the document match. It changes only what differs, so scroll,
// selection, focus and typing survive an update. Text only ever becomes a text node: nothing here parses HTML.

const SVG = "http://www.w3.org/2000/svg";
const descriptions = new WeakMap(); // what each node was last drawn from

/**
 * Describe an element, as in `h("a.button.quiet", { href }, "Open")`.
 * `key` tells it from its siblings, `on…` are listeners, `style` is an object, and the rest are attributes.
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: className || null }, children };
}

/**
 * As `patch`, for the whole page. If the focused element goes, the focus passes to the row of the same `data-item`,
 * as when an agent's row becomes a card, or else to the row that is now in its place. It never lands on a button.
 */
export function redraw(root, children) {
  const focused = document.activeElement;
  const item = focused.closest("[data-item]");
  const [list, place] = item ? [item.parentNode, [...item.parentNode.children].indexOf(item)] : [];
  patch(root, children);
  if (!item || focused.isConnected || focused.matches("input")) return;
  const same = [...root.querySelectorAll("[data-item]")].find((one) => one.dataset.item === item.dataset.item);
  const heir = same ?? list.children[place] ?? list.lastElementChild;
  heir?.querySelector("[data-row]")?.focus({ preventScroll: true });
}

/** Make the children of `parent` match the descriptions. Strings and numbers are text, and what is empty is skipped. */
function patch(parent, children) {
  const wanted = new Map(keyed(children));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const { key, tag } = descriptions.get(node) ?? {};
    if (wanted.has(key) && wanted.get(key).tag === tag) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, description] of wanted) {
    const node = kept.get(key) ?? create(description, parent);
    update(node, descriptions.get(node)?.props ?? {}, description);
    descriptions.set(node, { ...description, key });
    // Moving a node would take the focus from it, so the others move around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** A child without a key goes by its place, in which empty ones count, so that one that appears displaces no other. */
function* keyed(children, prefix = "") {
  for (const [index, child] of children.entries()) {
    const place = `${prefix}/${index}`;
    if (Array.isArray(child)) yield* keyed(child, place);
    else if (child?.tag) yield [child.props.key === undefined ? place : `${prefix}=${child.props.key}`, child];
    else if (child || child === 0) yield [place, { text: String(child) }];
  }
}

function create({ tag }, parent) {
  if (!tag) return document.createTextNode("");
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, before, { tag, text, props, children }) {
  if (!tag) {
    if (node.data !== text) node.data = text;
    return;
  }
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === "value") {
      if (node.value !== value) node.value = value;
    } else if (name !== "key" && value !== before[name]) {
      setProp(node, name, value);
    }
  }
  patch(node, children);
}

function setProp(node, name, value) {
  if (name.startsWith("on")) node[name] = value ?? null;
  else if (name === "style") Object.assign(node.style, value);
  else if (value === null || value === undefined || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value);
}
