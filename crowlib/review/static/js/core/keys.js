// Single-key shortcuts.

const TYPING = 'select, input:not([type="radio"], [type="checkbox"])';

/**
 * Bind keys, named as in "m", "Escape" or "Mod+z", until the signal aborts. They rest while
 * the user types, and while any dialog other than `dialog` is in front.
 */
export function bindKeys(bindings, signal, dialog = null) {
  const listener = (event) => {
    const name = nameOf(event);
    const action = (event.shiftKey && bindings[`Shift+${name}`]) || bindings[name];
    if (!action || event.defaultPrevented) return;
    if (frontDialog() !== dialog || event.target.closest?.(TYPING)) return;
    event.preventDefault();
    // A key that is held down must not decide about images that nobody has seen.
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  };
  document.addEventListener("keydown", listener, { signal });
}

export const frontDialog = () => [...document.querySelectorAll("dialog[open]")].at(-1) ?? null;

function nameOf({ key = "", ctrlKey, metaKey, altKey, shiftKey }) {
  const plain = key.length === 1 ? key.toLowerCase() : key;
  if (ctrlKey || metaKey) return `Mod+${shiftKey ? "Shift+" : ""}${plain}`;
  return altKey ? `Alt+${plain}` : plain;
}
