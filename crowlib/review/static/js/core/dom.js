// Build elements. Strings become text nodes, so a user's names can never be markup.

/**
 * Make an element, as in h("a.card.new", { href, onclick }, "text", child).
 * The attributes may be left out. Those that are null or false are passed over, and so are
 * such children.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flattened(rest));
  return element;
}

/**
 * Replace an element's children. If a control among them has the focus, and one of its kind
 * takes its place, that gets the focus.
 */
export function fill(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button")];
  const focused = document.activeElement;
  const place = element.contains(focused) ? controls().indexOf(focused) : -1;
  element.replaceChildren(...flattened(children));
  const heir = place >= 0 && controls()[place];
  if (heir && heir.classList[0] === focused.classList[0]) heir.focus({ preventScroll: true });
  return element;
}

/** Like `fill`, but leave alone what would look the same, since a click on it may have begun. */
export function refill(element, ...children) {
  const fresh = h("div", children);
  return fresh.innerHTML === element.innerHTML ? element : fill(element, [...fresh.childNodes]);
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;
const flattened = (children) => children.flat(Infinity).filter(isGiven);
