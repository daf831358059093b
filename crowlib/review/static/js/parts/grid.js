// A grid of images to look through, select and decide about.
//
// Its order is fixed when it is made. A new label changes a tile's caption and never its place.

import { describeImages } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { className, follow, on } from "../core/store.js";
import { percent } from "../core/words.js";
import { endless } from "./endless.js";
import { icon } from "./icons.js";
import { openLightbox } from "./lightbox.js";
import { picture } from "./picture.js";
import { attachGestures, Selection } from "./selection.js";
import { selectionBar } from "./selection-bar.js";

const PAGE = 120;
const RETRY_MS = 2000;

/**
 * `home` is the class whose page this is, if any, and `hasLeft` says whether an image has since
 * gone to another. `remark` gives a second line for an image's caption. `memory` is the view's.
 */
export async function imageGrid(
  ids,
  { signal, memory, home = undefined, hasLeft = (_id) => false, remark = (_id) => null },
) {
  memory.shown ??= PAGE;
  const details = await follow(() => describeImages(ids.slice(0, memory.shown)), signal);
  const selection = new Selection(ids, hasLeft);
  const grid = h("div.grid", {
    role: "listbox",
    "aria-label": "Images",
    "aria-multiselectable": "true",
    "data-repeats": true,
  });

  function draw() {
    details.value.forEach((image, place) => {
      const tile = grid.children[place] ?? grid.appendChild(makeTile(image, !place, remark));
      describe(tile, image, home);
      const chosen = String(selection.chosen.has(image.id));
      if (tile.ariaSelected !== chosen) tile.ariaSelected = chosen;
    });
    memory.chosen = selection.chosen;
  }

  async function addPage() {
    memory.shown = grid.children.length + PAGE;
    await details.reload();
    draw();
    return grid.children.length < ids.length;
  }

  const shown = (id) => details.value.find((image) => image.id === id);
  const bar = selectionBar(selection, { home, shown, signal });
  selection.addEventListener("change", draw);
  selection.set(ids.filter((id) => memory.chosen?.has(id)));
  attachGestures(grid, selection, (place) => openLightbox(ids, place), signal);
  on("change", draw, signal);
  const later = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS, true));
  const more = ids.length > memory.shown && endless(() => addPage().catch(later), signal);
  return { selection, element: h("div", grid, more, bar) };
}

function makeTile({ id, path }, isFirst, remark) {
  return h(
    "div.tile",
    { role: "option", tabindex: isFirst ? 0 : -1, title: path },
    h(
      "div.frame",
      picture(id, { path }),
      h("span.tick", icon("check")),
      h("span.enlarge", { title: "Open at full size" }, icon("enlarge")),
    ),
    h("div.caption"),
    remark(id) && h("div.remark.name", remark(id)),
  );
}

function describe(tile, image, home) {
  const left = home !== undefined && image.label !== home;
  const standing = image.confirmed ? "confirmed" : image.unsure ? "unsure" : "likely";
  const sureness = image.confirmed ? "Confirmed" : `${percent(image.confidence)} sure`;
  const text = image.label === home ? sureness : className(image.label);
  const [style, caption] = [`tile ${standing}${left ? " left" : ""}`, tile.children[1]];
  if (tile.className === style && caption.textContent === text) return;
  tile.className = style;
  const mark = left ? icon("move") : image.confirmed ? icon("check") : h("span.dot");
  fill(caption, mark, h("span.name", text));
}
