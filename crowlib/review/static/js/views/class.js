// One class: all its images, beside its labelled examples.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { show } from "../core/router.js";
import { succession } from "../core/signals.js";
import { ASIDE, on, store } from "../core/store.js";
import { fileName, number } from "../core/words.js";
import { button, select } from "../parts/controls.js";
import { imageGrid } from "../parts/grid.js";
import { picture } from "../parts/picture.js";
import { deadEnd, empty } from "../parts/states.js";
import { classHeader } from "./class-header.js";

const ORDERS = ["Least sure first", "Least sure last"];
// The user's order for each kind of class. One is checked by its doubtful images, and the other
// is named by its surest.
const orders = { named: ORDERS[0], unnamed: ORDERS[1] };

export async function classView({ parts, signal }) {
  const { id, images, examples } = await get(`classes/${parts[0]}`);
  if (!store.classes.has(id)) {
    return deadEnd(
      "classes",
      "This class has no images now",
      "They have all gone to other classes.",
    );
  }
  const kind = store.classes.get(id).named ? "named" : "unnamed";
  const ids = orders[kind] === ORDERS[0] ? images : images.toReversed();
  const { refresh, hasLeft } = watchMembers(id, ids, signal);
  const grid = await imageGrid(ids, { home: id, hasLeft, signal });
  const content = h(
    "div",
    ids.length ? [toolbar(grid.selection, kind), grid.element] : nothing(id),
  );
  return [
    classHeader(id, signal),
    h("div.floating", refresh),
    h("div.beside", examples.length > 0 && examplePanel(examples), content),
  ];
}

/** Follow which images the class has, and offer a refresh once they are not those shown. */
function watchMembers(id, shown, signal) {
  const refresh = button("", show, { glyph: "refresh", hidden: true });
  const nextLook = succession(signal);
  let members = new Set(shown);

  async function compare() {
    const look = nextLook();
    const now = await get(`classes/${id}`).catch(() => null);
    if (!now || look.aborted) return;
    members = new Set(now.id === id ? now.images : []);
    const stayed = shown.filter((image) => members.has(image)).length;
    const changes = Object.entries({ in: members.size - stayed, out: shown.length - stayed })
      .filter(([, count]) => count)
      .map(([way, count]) => `${number(count)} moved ${way}`);
    fill(refresh.lastChild, `${changes.join(", ")} · Refresh`);
    refresh.hidden = !changes.length;
  }

  on("change", compare, signal);
  return { refresh, hasLeft: (image) => !members.has(image) };
}

function toolbar(selection, kind) {
  const reorder = (chosen) => {
    orders[kind] = chosen;
    show();
  };
  return h(
    "div.toolbar",
    select("Order of the images", ORDERS, orders[kind], reorder),
    button("Select all", () => selection.all(), { key: "A" }),
    h(
      "span.soft.with-keyboard.hint",
      "Click, shift-click or drag to select. Double-click to enlarge.",
    ),
  );
}

function nothing(id) {
  const text =
    id === ASIDE
      ? "Nothing has been set aside."
      : "If there should be some, look among the new classes.";
  return empty("picture", "No image is here", text);
}

function examplePanel(examples) {
  const figures = examples.map(({ id, path }) => {
    const caption = h("figcaption.name", fileName(path));
    return h("figure.shot", { title: path }, picture(id, { path, kind: "example" }), caption);
  });
  return h("aside.examples", h("h2", "Your examples"), h("div", { tabindex: -1 }, figures));
}
