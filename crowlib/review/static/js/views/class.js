// One class: all its images, beside its labelled examples.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { show } from "../core/router.js";
import { ASIDE, follow, live, on, store } from "../core/store.js";
import { fileName, number } from "../core/words.js";
import { button, select } from "../parts/controls.js";
import { filterControls, isFiltered, where } from "../parts/filter.js";
import { imageGrid } from "../parts/grid.js";
import { proposalBar } from "../parts/moves.js";
import { picture } from "../parts/picture.js";
import { deadEnd, empty } from "../parts/states.js";
import { classHeader } from "./class-header.js";

const ORDERS = ["Least sure first", "Least sure last"];
// The user's order for each kind of class. One is checked by its doubtful images, and the other
// is named by its surest.
const orders = { named: ORDERS[0], unnamed: ORDERS[1] };

export async function classView({ parts, signal, memory }) {
  const now = await follow(async () => {
    const found = await get(`classes/${parts[0]}${where()}`);
    return { ...found, members: new Set(found.images) };
  }, signal);
  const { id, images, members } = now.value;
  // With no picture to disturb, images that arrive are shown at once.
  const hasArrivals = () => store.classes.has(id) && now.value.images.length > 0;
  if (!images.length || !store.classes.has(id)) on("change", () => hasArrivals() && show(), signal);
  if (!store.classes.has(id)) {
    return deadEnd(
      "classes",
      "This class has no images now",
      "They have all gone to other classes.",
    );
  }
  const kind = store.classes.get(id).named ? "named" : "unnamed";
  // On coming back, the images that are still there keep their order.
  const fresh = orders[kind] === ORDERS[0] ? images : images.toReversed();
  const ids = [...new Set([...(memory.ids ?? []).filter((image) => members.has(image)), ...fresh])];
  memory.ids = ids;
  const stays = (image) => !now.error && now.value.id === id && now.value.members.has(image);
  const [grid, proposal] = await Promise.all([
    imageGrid(ids, { home: id, hasLeft: (image) => !stays(image), signal, memory }),
    proposalBar(signal, ({ source, target }) => id === source || id === target),
  ]);
  const content = h(
    "div",
    (ids.length > 0 || isFiltered()) && toolbar(grid.selection, kind, ids.length),
    ids.length ? grid.element : nothing(id),
  );
  const refresh = () =>
    refreshButton(ids.filter(stays).length, ids.length, now.value.images.length);
  const examples = () => now.value.examples.length > 0 && examplePanel(now.value.examples);
  return [
    classHeader(id, () => (now.error ? null : now.value.id), signal),
    live("div.floating", refresh, signal),
    h("div.beside", live("aside.examples", examples, signal), content),
    proposal,
  ];
}

/** Offer a refresh once the class's images are not those shown. */
function refreshButton(stayed, shown, members) {
  const changes = Object.entries({ in: members - stayed, out: shown - stayed })
    .filter(([, count]) => count)
    .map(([way, count]) => `${number(count)} moved ${way}`);
  return (
    changes.length > 0 && button(`${changes.join(", ")} · Refresh`, show, { glyph: "refresh" })
  );
}

function toolbar(selection, kind, shown) {
  const reorder = (chosen) => {
    orders[kind] = chosen;
    show();
  };
  return h(
    "div.toolbar",
    select("Order of the images", ORDERS, orders[kind], reorder),
    filterControls(),
    isFiltered() && h("strong", `${number(shown)} shown`),
    button("Select all", () => selection.all(), { key: "A" }),
    h(
      "span.soft.with-keyboard.hint",
      "Click, shift-click or drag to select. Double-click to enlarge.",
    ),
  );
}

function nothing(id) {
  if (isFiltered()) return empty("search", "No image fits", "Try another filter.");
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
  return [h("h2", "Your examples"), h("div", { tabindex: -1 }, figures)];
}
