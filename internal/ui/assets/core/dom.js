// A view describes the page with h(), and the description is patched into the document.
// What did not change is not touched, so focus, scroll and typed text survive. Strings only ever become text.

/** @typedef {Record<string, any>} Props */
/** @typedef {View | Node | string | number | boolean | null | undefined | Child[]} Child */

const SVG = "http://www.w3.org/2000/svg";

/** The user changes these too. They are set only when the view's own value changes. */
const userOwned = new Set(["value", "checked", "selected", "open"]);

export class View {
  /** @param {string} tag @param {Props} props @param {Child[]} children */
  constructor(tag, props, children) {
    this.tag = tag;
    this.props = props;
    this.children = children;
  }
}

/**
 * Describes an element: h("a.button", {href}, "Open"). Props are attributes, except for `key`, which follows
 * a row through a list, `style`, which is an object, and `onclick` and the like, after which the page is redrawn.
 * A child that is a DOM node is left to its owner. Booleans, null and "" show nothing.
 * @param {string} selector @param {...(Props | Child)} rest
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object ? { .../** @type {Props} */ (rest.shift()) } : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  return new View(tag, props, /** @type {Child[]} */ (rest));
}

let draw = () => {};
let drawDue = false;

/** Keeps root equal to what view returns. @param {Element} root @param {() => Child} view */
export function mount(root, view) {
  draw = () => {
    const focused = /** @type {HTMLElement | null} */ (document.activeElement);
    patchChildren(root, [view()]);
    // An element that moves within its list loses the focus.
    if (focused?.isConnected && document.activeElement === document.body) focused.focus({ preventScroll: true });
  };
  redraw();
}

/** Draws the page again, once the running code has returned. */
export function redraw() {
  if (drawDue) return;
  drawDue = true;
  queueMicrotask(() => {
    drawDue = false;
    draw();
  });
}

/** @type {WeakMap<Element, Props>} */
const propsOf = new WeakMap();
/** @type {WeakMap<Element, Map<string, Node>>} */
const childrenOf = new WeakMap();

/**
 * Names each child by its kind and its place among the arguments, so that one that comes or goes shifts no other.
 * @param {Child[]} children @param {string} place @param {Map<string, View | Node | string>} named
 */
function nameChildren(children, place, named) {
  children.forEach((child, i) => {
    if (Array.isArray(child)) nameChildren(child, `${place}${i}.`, named);
    else if (child instanceof Node) named.set(`${place}${i} node`, child);
    else if (child instanceof View) named.set(`${place}${child.props.key == null ? i : `#${child.props.key}`} <${child.tag}>`, child);
    else if (child != null && child !== "" && typeof child !== "boolean") named.set(`${place}${i} text`, String(child));
  });
  return named;
}

/** @param {Element} parent @param {Child[]} children */
function patchChildren(parent, children) {
  const before = childrenOf.get(parent) ?? new Map();
  const after = new Map();
  for (const [name, child] of nameChildren(children, "", new Map())) after.set(name, patch(parent, before.get(name), child));
  for (const [name, node] of before) {
    if (after.get(name) !== node && node.parentNode === parent) node.remove();
  }
  let next = parent.firstChild;
  for (const node of after.values()) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  childrenOf.set(parent, after);
}

/** @param {Element} parent @param {any} node what stood for the child last time @param {View | Node | string} child */
function patch(parent, node, child) {
  if (child instanceof Node) return child;
  if (typeof child === "string") {
    node ??= document.createTextNode(child);
    if (node.data !== child) node.data = child;
    return node;
  }
  const drawing = child.tag === "svg" || parent.namespaceURI === SVG;
  node ??= drawing ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
  patchChildren(node, child.children); // first, since a select's value names one of its options
  const before = propsOf.get(node) ?? {};
  propsOf.set(node, child.props);
  for (const name in { ...before, ...child.props }) {
    if (name !== "key" && before[name] !== child.props[name]) setProp(node, name, child.props[name], before[name]);
  }
  return node;
}

/** @param {any} element @param {string} name @param {any} value @param {any} old */
function setProp(element, name, value, old) {
  if (name.startsWith("on")) {
    element.addEventListener(name.slice(2), handleEvent);
  } else if (name === "style") {
    for (const property in { ...old, ...value }) element.style.setProperty(property, value?.[property] ?? "");
  } else if (userOwned.has(name)) {
    if (element[name] !== (value ?? "")) element[name] = value ?? "";
  } else if (value == null || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
}

/** @param {Event} event */
function handleEvent(event) {
  propsOf.get(/** @type {Element} */ (event.currentTarget))?.[`on${event.type}`]?.(event);
  redraw();
}
