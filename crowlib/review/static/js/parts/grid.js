// A grid of images to look through, select and decide about.
//
// Its order is fixed when it is made. A new label changes a tile's caption and never its place.

import { describeImages } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { succession } from "../core/signals.js";
import { className, on } from "../core/store.js";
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
 * `home` is the class whose page this is, if any, and `hasLeft` says whether an image has
 * since gone to another.
 */
export async function imageGrid(ids, { home, hasLeft = () => false, signal }) {
  const details = new Map();
  const selection = new Selection(ids, hasLeft);
  const grid = h("div.grid", {
    role: "listbox",
    "aria-label": "Images",
    "aria-multiselectable": "true",
  });
  const nextUpdate = succession(signal);

  async function addPage() {
    const start = grid.children.length;
    for (const image of await describeImages(ids.slice(start, start + PAGE))) {
      details.set(image.id, image);
      grid.append(describe(makeTile(image, !grid.children.length), image, home));
    }
    showChosen();
    return grid.children.length < ids.length;
  }

  async function updateTiles() {
    const update = nextUpdate();
    const images = await describeImages([...details.keys()]).catch(() => []);
    if (update.aborted) return;
    images.forEach((image, place) => {
      details.set(image.id, image);
      describe(grid.children[place], image, home);
    });
  }

  function showChosen() {
    [...grid.children].forEach((tile, place) => {
      const chosen = String(selection.chosen.has(ids[place]));
      if (tile.ariaSelected !== chosen) tile.ariaSelected = chosen;
    });
  }

  await addPage();
  selection.addEventListener("change", showChosen);
  attachGestures(grid, selection, (place) => openLightbox(ids, place));
  on("change", updateTiles, signal);
  const later = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS, true));
  const more = endless(() => addPage().catch(later), signal);
  const bar = selectionBar(selection, { home, details, signal });
  return { selection, element: h("div", grid, more, bar) };
}

function makeTile({ id, path }, isFirst) {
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
  );
}

function describe(tile, image, home) {
  const left = home !== undefined && image.label !== home;
  const standing = image.confirmed ? "confirmed" : image.unsure ? "unsure" : "likely";
  const sureness = image.confirmed ? "Confirmed" : `${percent(image.confidence)} sure`;
  const text = image.label === home ? sureness : className(image.label);
  const style = `tile ${standing}${left ? " left" : ""}`;
  if (tile.className === style && tile.lastChild.textContent === text) return tile;
  tile.className = style;
  const mark = left ? icon("move") : image.confirmed ? icon("check") : h("span.dot");
  fill(tile.lastChild, mark, h("span.name", text));
  return tile;
}
