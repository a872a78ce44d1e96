// The only way that anything reaches the page. Strings become text nodes, never markup.

export const $ = (selector) => document.querySelector(selector);

/** h("button.primary", {onclick, type: "button"}, "Label"): empty attributes and children are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `icons.svg#${name}`);
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.append(use);
  return svg;
}

export const iconButton = (name, label, onclick) =>
  h("button.icon-button", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

export const plural = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

const drawnFrom = new WeakMap();

/** Show one node for each item. Those whose item is unchanged stay put, with their focus and selection. */
export function reconcile(parent, items, draw) {
  const old = new Map([...parent.children].map((node) => [drawnFrom.get(node), node]));
  const nodes = items.map((item) => {
    const key = JSON.stringify(item);
    const node = old.get(key) ?? draw(item);
    old.delete(key);
    drawnFrom.set(node, key);
    return node;
  });
  for (const node of old.values()) node.remove();
  nodes.forEach((node, index) => parent.children[index] === node || parent.insertBefore(node, parent.children[index]));
}
