// The list of keyboard shortcuts.

import { fill, h } from "../core/dom.js";
import { iconButton } from "./controls.js";
import { makeDialog } from "./dialog.js";

const SHORTCUTS = {
  Anywhere: { Z: "Undo", "Shift+Z": "Redo", "/": "Search", "?": "This list" },
  "In a class": {
    Arrows: "Move; with Shift, select",
    Space: "Select",
    A: "Select all",
    Enter: "Open at full size",
    C: "Confirm",
    M: "Move to a class",
    N: "New class",
    X: "Set aside",
    P: "Put back",
    F: "Find similar",
    R: "Name the class",
    J: "Next class to name",
  },
  "In a question": {
    "1–4": "Pick a class; Y is the first",
    Arrows: "Go to an image; Space unticks it",
    N: "New class",
    M: "Another class",
    X: "Set aside",
    S: "Not sure",
    O: "Open at full size",
  },
  "Comparing classes": { M: "Merge", D: "They differ", S: "Not sure" },
};

export function showShortcuts() {
  const { dialog } = makeDialog("shortcuts", "Keyboard shortcuts");
  const sections = Object.entries(SHORTCUTS).map(([title, keys]) => {
    const rows = Object.entries(keys).map(([key, text]) => [h("dt", h("kbd", key)), h("dd", text)]);
    return h("section", h("h3", title), h("dl", rows));
  });
  const close = iconButton("close", "Close", () => dialog.close());
  fill(dialog, h("header", h("h2", "Keyboard shortcuts"), close), h("div", sections)).showModal();
}
