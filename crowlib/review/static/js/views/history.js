// Every step so far, any of which can be undone.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { follow, live, redraw, store } from "../core/store.js";
import { capitalised } from "../core/words.js";
import { button, heading } from "../parts/controls.js";
import { endless } from "../parts/endless.js";
import { picture } from "../parts/picture.js";
import { empty } from "../parts/states.js";
import { changedText, redo, undoStep } from "../parts/steps.js";

const PAGE = 50;

export async function historyView({ signal, memory }) {
  const steps = await follow(() => get("history"), signal);
  memory.shown ??= PAGE;
  const addPage = () => {
    memory.shown += PAGE;
    redraw();
    return memory.shown < steps.value.length;
  };
  const draw = () => {
    const { next_step: next } = store.project;
    const again = next && button("Redo", redo, { title: `Redo: ${next} (Shift+Z)` });
    return [
      heading("History", "Undoing an earlier step keeps all that you decided after it.", again),
      h("ol.history", steps.value.slice(0, memory.shown).map(row)),
      !steps.value.length &&
        empty("history", "Nothing has been changed yet", "Each step that you take is listed here."),
    ];
  };
  return [live("div.narrow", draw, signal), endless(addPage, signal)];
}

function row({ id, summary, images, changed, undone, can_undo: canUndo }) {
  const takeBack = () => store.saving || undoStep(() => id);
  const options = { glyph: "undo", kind: "quiet", "aria-label": `Undo: ${summary}` };
  const others = changed > 0 && h("a", { href: `#/changed/${id}` }, changedText(changed));
  return h(
    undone ? "li.reversed" : "li",
    h("span.what", h("span", capitalised(summary)), others),
    h(
      "span.strip",
      images.map((image) => picture(image)),
    ),
    undone && h("span.soft", "Undone"),
    canUndo && button("Undo", takeBack, options),
  );
}
