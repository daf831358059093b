// Modal dialogs.

import { h } from "../core/dom.js";

/** Make a dialog, and a signal that aborts once it has closed. The caller fills and shows it. */
export function makeDialog(kind, label) {
  const controller = new AbortController();
  const dialog = h(`dialog.${kind}`, {
    "aria-label": label,
    onpointerdown: (event) => event.target === dialog && isOutside(event, dialog) && dialog.close(),
    onclose: () => {
      controller.abort();
      dialog.remove();
    },
  });
  document.body.append(dialog);
  return { dialog, signal: controller.signal };
}

function isOutside({ clientX: x, clientY: y }, element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return x < left || x > right || y < top || y > bottom;
}
