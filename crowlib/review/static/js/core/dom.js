// Build elements, and bring those on the page up to date.
//
// Strings become text nodes, so a user's names can never be markup.

/** The names of each element's event handlers, so that `patch` can hand them on. */
const handlers = new WeakMap();

/**
 * Make an element, as in h("a.card.new", { href, onclick }, "text", child).
 * The attributes may be left out. Those that are null or false are passed over, and so are
 * such children.
 *
 * @returns {any}
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  handlers.set(
    element,
    Object.keys(attributes).filter((name) => name.startsWith("on")),
  );
  element.append(...flattened(rest));
  return element;
}

/** Replace an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...flattened(children));
  return element;
}

/**
 * Make an element's children look and act like these new ones. Those that can stay do, and so
 * keep the focus, their pictures, and any click that has begun on them.
 */
export function patch(element, ...children) {
  patchChildren(element, h("div", children));
  return element;
}

function patchChildren(old, fresh) {
  const nodes = [...fresh.childNodes];
  nodes.forEach((node, place) => {
    const there = old.childNodes[place];
    if (!there) old.append(node);
    else if (there.nodeName !== node.nodeName || there.src !== node.src) there.replaceWith(node);
    else if (node instanceof Element) patchElement(there, node);
    else if (there.data !== node.data) there.data = node.data;
  });
  while (old.childNodes.length > nodes.length) old.lastChild.remove();
}

function patchElement(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // The user opens details.
    if (name === "style")
      old.style.cssText = value; // The page's policy bars the attribute.
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const names = handlers.get(fresh) ?? [];
  for (const name of [...(handlers.get(old) ?? []), ...names]) old[name] = fresh[name];
  handlers.set(old, names);
  patchChildren(old, fresh);
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;
const flattened = (children) => children.flat(Infinity).filter(isGiven);
