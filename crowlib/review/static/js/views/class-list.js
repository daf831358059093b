// All the classes as cards, to filter and sort. A new label changes a card and never moves it.

import { fill, h, patch } from "../core/dom.js";
import { bindArrows } from "../core/keys.js";
import { succession } from "../core/signals.js";
import { ASIDE, className, on, store } from "../core/store.js";
import { byName, counted, matches, number } from "../core/words.js";
import { button, classTag, meter, select } from "../parts/controls.js";
import { endless } from "../parts/endless.js";
import { filterControls } from "../parts/filter.js";
import { covers } from "../parts/picture.js";
import { tally } from "../parts/progress.js";
import { empty } from "../parts/states.js";
import { askFolder } from "../parts/work.js";

const PAGE = 24;
const FILTERS = {
  All: () => true,
  "To name": ({ named }) => !named,
  New: ({ id, novel }) => novel && id !== ASIDE,
  Yours: ({ novel }) => !novel,
};
const unsureShare = ({ unsure, images }) => unsure / Math.max(images, 1);
const ORDERS = {
  "New first": (a, b) => a.named - b.named || b.novel - a.novel || b.images - a.images,
  "Least sure first": (a, b) => unsureShare(b) - unsureShare(a),
  "Largest first": (a, b) => b.images - a.images,
  "Smallest first": (a, b) => a.images - b.images,
  "By name": (a, b) => byName(a.name, b.name),
};

// Kept while the user is in a class, so that coming back finds the list as it was.
const view = { text: "", filter: "All", order: "New first", opened: null };

/** `filtered` follows the classes as far as they have the images of a filter, if there is one. */
export function classList(signal, memory, filtered) {
  const entries = () => (filtered ? filtered.value.filter((c) => c.images) : store.project.classes);
  const [list, filters] = [
    h("div"),
    h("div.segmented", { role: "group", "aria-label": "Show", "data-repeats": true }),
  ];
  const refresh = button("Show new classes", render, { glyph: "refresh", hidden: true });
  const nextRendering = succession(signal);
  let cards, listed;

  function render() {
    [cards, listed] = [new Map(), chosenClasses(entries())];
    const grid = h("div.cards");
    const addPage = (count = PAGE) => {
      for (const entry of listed.slice(cards.size, cards.size + count)) {
        cards.set(entry.id, grid.appendChild(card(entry)));
      }
      memory.cards = cards.size;
      return cards.size < listed.length;
    };
    addPage(
      Math.max(memory.cards ?? 0, PAGE + listed.findIndex(({ id }) => id === view.opened) + 1),
    );
    const more = endless(addPage, nextRendering());
    const nothing = empty("search", "No class fits", "Try other words, or another filter.");
    fill(list, listed.length ? [grid, more] : nothing);
    view.opened = null;
    update();
  }

  function update() {
    const now = new Map(entries().map((entry) => [entry.id, entry]));
    for (const [id, element] of cards) describe(element, now.get(id));
    const known = new Set(listed.map(({ id }) => id));
    refresh.hidden = entries()
      .filter(isWanted)
      .every(({ id }) => known.has(id));
    patch(filters, Object.keys(FILTERS).map(filterButton));
  }

  function change(values) {
    Object.assign(view, values);
    render();
  }

  function filterButton(filter) {
    const pressed = String(filter === view.filter);
    const attributes = {
      type: "button",
      "aria-pressed": pressed,
      onclick: () => change({ filter }),
    };
    const count = entries().filter((c) => c.id !== ASIDE && FILTERS[filter](c)).length;
    return h("button", attributes, filter, " ", h("small", number(count)));
  }

  const search = h("input", {
    type: "search",
    placeholder: "Find a class",
    "aria-label": "Find a class",
    value: view.text,
    oninput: () => change({ text: search.value }),
  });
  const sorter = select("Order of the classes", Object.keys(ORDERS), view.order, (order) =>
    change({ order }),
  );
  const add = button("Add images…", askFolder, { glyph: "plus" });
  const toolbar = h(
    "div.toolbar",
    filters,
    filterControls(),
    h("span.spacer"),
    search,
    sorter,
    add,
  );
  on("change", update, signal);
  bindArrows("a.card", signal);
  render();
  return h("section", { "aria-label": "Classes" }, toolbar, h("div.floating", refresh), list);
}

function isWanted(entry) {
  if (entry.id === ASIDE && !entry.images) return false;
  return FILTERS[view.filter](entry) && (!view.text || matches(className(entry.id), view.text));
}

function chosenClasses(entries) {
  const asideLast = (a, b) => Number(a.id === ASIDE) - Number(b.id === ASIDE);
  return entries.filter(isWanted).sort((a, b) => asideLast(a, b) || ORDERS[view.order](a, b));
}

function card(entry) {
  const { id } = entry;
  const attributes = {
    href: `#/class/${id}`,
    autofocus: id === view.opened,
    onclick: () => (view.opened = id),
  };
  return describe(
    h("a.card", attributes, h("div.mosaic", covers(entry, 3)), h("div.about")),
    entry,
  );
}

function describe(element, entry) {
  element.classList.toggle("left", !entry);
  if (!entry) return element;
  const [{ id }, [suggestion]] = [entry, entry.suggested];
  patch(
    element.lastChild,
    h(
      "h3.name",
      { title: className(id) },
      className(id),
      suggestion && h("span.soft", ` ${suggestion}?`),
    ),
    h("p", h("span.soft", counted(entry.images, "image")), classTag(entry)),
    meter(tally([entry])),
  );
  return element;
}
