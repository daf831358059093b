// Every step so far, any of which can be undone.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { succession } from "../core/signals.js";
import { on, store } from "../core/store.js";
import { capitalised } from "../core/words.js";
import { button, heading } from "../parts/controls.js";
import { undo, undoStep } from "../parts/decisions.js";
import { endless } from "../parts/endless.js";
import { picture } from "../parts/picture.js";
import { empty } from "../parts/states.js";

const PAGE = 50;

export async function historyView({ signal }) {
  const [list, rest] = [h("ol.history"), h("div")];
  const nextRendering = succession(signal);
  let shownRevision;

  async function render() {
    if (shownRevision === store.status.revision) return;
    shownRevision = store.status.revision;
    const rendering = nextRendering();
    const steps = await get("history");
    if (rendering.aborted) return;
    const rows = (start, count) => steps.slice(start, start + count).map(row);
    const addPage = () => {
      list.append(...rows(list.children.length, PAGE));
      return list.children.length < steps.length;
    };
    fill(list, rows(0, Math.max(list.children.length, PAGE)));
    const nothing = empty(
      "history",
      "Nothing has been changed yet",
      "Each step that you take is listed here.",
    );
    fill(rest, steps.length ? endless(addPage, rendering) : nothing);
  }

  await render();
  on("change", () => render().catch(() => {}), signal); // The shell tells of a lost server.
  const top = heading("History", "Undoing an earlier step keeps all that you decided after it.");
  return h("div.narrow", top, list, rest);
}

function row(step) {
  const takeBack = () => store.saving || (step.last ? undo() : undoStep(step));
  const options = { glyph: "undo", kind: "quiet", "aria-label": `Undo: ${step.summary}` };
  return h(
    step.reversed ? "li.reversed" : "li",
    h("span.what", capitalised(step.summary)),
    h(
      "span.strip",
      step.images.map((id) => picture(id)),
    ),
    step.reversed && h("span.soft", "Undone"),
    (step.last || step.reversible) && button("Undo", takeBack, options),
  );
}
