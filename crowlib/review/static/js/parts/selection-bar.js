// What can be done with the chosen images.

import { fill, h } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { go } from "../core/router.js";
import { ASIDE } from "../core/store.js";
import { number } from "../core/words.js";
import { button, iconButton } from "./controls.js";
import { confirmShown, label, labelByPicking, putBack } from "./decisions.js";

/** `home` is the class that the grid shows, if it shows one, and `shown` gives an image's details. */
export function selectionBar(selection, { home, shown, signal }) {
  // The selection is free for the next images at once, and comes back if nothing was done.
  const withChosen = (decide) => async () => {
    const images = [...selection.chosen];
    if (!images.length) return;
    selection.clear();
    if (!(await decide(images))) selection.set([...images, ...selection.chosen]);
  };
  // On a class's page it means that class, whatever crow has come to think meanwhile.
  const confirm = (images) =>
    home === undefined ? confirmShown(images.map(shown).filter(Boolean)) : label(images, home);
  const similar = () => selection.chosen.size && go(`search?like=${[...selection.chosen]}`);

  const aside =
    home === ASIDE
      ? { text: "Put back", key: "P", glyph: "undo", act: withChosen(putBack) }
      : {
          text: "Set aside",
          key: "X",
          glyph: "aside",
          act: withChosen((ids) => label(ids, ASIDE)),
        };
  const actions = [
    { text: "Confirm", key: "C", glyph: "check", act: withChosen(confirm) },
    { text: "Move to…", key: "M", glyph: "move", act: withChosen((ids) => labelByPicking(ids)) },
    {
      text: "New class",
      key: "N",
      glyph: "plus",
      act: withChosen((ids) => labelByPicking(ids, "new")),
    },
    aside,
    { text: "Find similar", key: "F", glyph: "search", act: similar },
  ];

  const all = () => selection.all();
  const keys = { a: all, "Mod+a": all, Escape: () => selection.clear() };
  for (const { key, act } of actions) keys[key.toLowerCase()] = act;
  bindKeys(keys, signal);

  const count = h("strong", { "aria-live": "polite" });
  const buttons = actions.map(({ text, key, glyph, act }) =>
    button(text, act, { glyph, key, kind: key === "C" ? "primary" : "quiet" }),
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
