// What can be done with the chosen images.

import { fill, h } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { go } from "../core/router.js";
import { ASIDE } from "../core/store.js";
import { number } from "../core/words.js";
import { button, iconButton } from "./controls.js";
import { confirmShown, label, labelByPicking } from "./decisions.js";

const MOST_EXAMPLES = 50; // For a search, whose address lists them.

/** `home` is the class that the grid shows, if it shows one, and `details` has its images. */
export function selectionBar(selection, { home, details, signal }) {
  // The selection is free for the next images at once, and comes back if nothing was done.
  const withChosen = (decide) => async () => {
    const images = [...selection.chosen];
    if (!images.length) return;
    selection.clear();
    if (!(await decide(images))) selection.set([...images, ...selection.chosen]);
  };
  // On a class's page it means that class, whatever crow has come to think meanwhile.
  const confirm = (images) =>
    home === undefined ? confirmShown(images.map((id) => details.get(id))) : label(images, home);
  const similar = (images) => go(`search?like=${images.slice(0, MOST_EXAMPLES)}`);

  const actions = [
    ["Confirm", "C", "check", confirm],
    ["Move to…", "M", "move", (images) => labelByPicking(images)],
    ["New class", "N", "plus", (images) => labelByPicking(images, "new")],
    home !== ASIDE && ["Set aside", "X", "aside", (images) => label(images, ASIDE)],
    ["Find similar", "F", "search", similar],
  ].filter(Boolean);

  const all = () => selection.all();
  const keys = { a: all, "Mod+a": all, Escape: () => selection.clear() };
  for (const [, key, , decide] of actions) keys[key.toLowerCase()] = withChosen(decide);
  bindKeys(keys, signal);

  const count = h("strong", { "aria-live": "polite" });
  const buttons = actions.map(([text, key, glyph, decide]) =>
    button(text, withChosen(decide), { glyph, key, kind: key === "C" ? "primary" : "quiet" }),
  );
  const bar = h(
    "div.selection-bar",
    { role: "toolbar", "aria-label": "Selected images", hidden: true },
    h("div.count", iconButton("close", "Clear the selection", keys.Escape), count),
    h("div.actions", buttons),
  );
  selection.addEventListener("change", () => {
    bar.hidden = !selection.chosen.size;
    fill(count, `${number(selection.chosen.size)} selected`);
  });
  return bar;
}
