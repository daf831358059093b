// Single-key shortcuts, and the arrow keys.

const TYPING = 'select, input:not([type="radio"], [type="checkbox"])';

/**
 * Bind keys, named as in "m", "Escape", "Shift+z" or "Mod+z", until the signal aborts. They rest
 * while the user types, and while any dialog other than `dialog` is in front.
 */
export function bindKeys(bindings, signal, dialog = null) {
  const listener = (event) => {
    const name = nameOf(event);
    const action = (event.shiftKey && bindings[`Shift+${name}`]) || bindings[name];
    if (!action || event.defaultPrevented || frontDialog() !== dialog || isTyping(event)) return;
    event.preventDefault();
    action(event);
  };
  document.addEventListener("keydown", listener, { signal });
}

/**
 * Let the arrow keys move the focus among the view's elements that match a selector, from
 * wherever it is. `onMove` gets the places that it left and reached, and the event.
 */
export function bindArrows(selector, signal, onMove) {
  const move = (across, down) => (event) => {
    /** @type {any[]} */
    const items = [...document.querySelectorAll(`main ${selector}`)];
    if (!items.length) return;
    const top = (item) => item.getBoundingClientRect().top;
    const from = items.findIndex((item) => item.contains(document.activeElement));
    const columns = items.findIndex((item) => top(item) > top(items[0]));
    const step = across + down * (columns < 0 ? items.length : columns);
    const firstInSight = items.findIndex((item) => top(item) >= 0);
    const to = Math.max(0, Math.min(from < 0 ? firstInSight : from + step, items.length - 1));
    items[to].focus();
    onMove?.(from < 0 ? to : from, to, event);
  };
  const [ArrowLeft, ArrowRight] = [move(-1, 0), move(1, 0)];
  bindKeys({ ArrowLeft, ArrowRight, ArrowUp: move(0, -1), ArrowDown: move(0, 1) }, signal);
}

export const frontDialog = () => [...document.querySelectorAll("dialog[open]")].at(-1) ?? null;

export const isTyping = (event) => Boolean(event.target.closest?.(TYPING));

function nameOf({ key = "", ctrlKey, metaKey, altKey, shiftKey }) {
  const plain = key.length === 1 ? key.toLowerCase() : key;
  if (ctrlKey || metaKey) return `Mod+${shiftKey ? "Shift+" : ""}${plain}`;
  return altKey ? `Alt+${plain}` : plain;
}
