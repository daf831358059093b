// The pairs of classes that are most likely to be one.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { bindArrows } from "../core/keys.js";
import { follow, live, store } from "../core/store.js";
import { counted } from "../core/words.js";
import { button, heading } from "../parts/controls.js";
import { covers } from "../parts/picture.js";
import { deadEnd } from "../parts/states.js";

const LEAD =
  "These pairs are the hardest for crow to tell apart. Most only look alike, so compare them before you merge.";
const NONE =
  "No two classes look much alike. To merge any two all the same, open one and choose Merge.";

let listed = [];

const exists = (pair) => pair.every((id) => store.classes.has(id));
const pathOf = ([kept, other]) => `compare/${kept}/${other}?listed`;

/** The path of the listed pair after this one, or of the list itself at its end. */
export function pathAfter(pair) {
  const place = listed.findIndex((other) => other.every((id) => pair.includes(id)));
  const next = listed.slice(place + 1).find(exists);
  return next ? pathOf(next) : "pairs";
}

export async function pairsView({ signal }) {
  const pairs = await follow(() => get("pairs"), signal);
  bindArrows("a.card", signal);
  const draw = () => {
    listed = pairs.value.filter(exists);
    if (!listed.length) return deadEnd("merge", "Nothing to compare", NONE);
    const start = button("Go through them", pathOf(listed[0]), { kind: "primary" });
    const cards = listed.map((pair) =>
      h("a.card.pair", { href: `#/${pathOf(pair)}` }, pair.map(half)),
    );
    return [heading("Classes that may be one", LEAD, start), h("div.pairs", cards)];
  };
  return live("div", draw, signal);
}

function half(id) {
  const entry = store.classes.get(id);
  const name = h("h3.name", { title: entry.name }, entry.name);
  const about = h("div.about", name, h("p.soft", counted(entry.images, "image")));
  return h("div", h("div.mosaic", covers(entry, 3)), about);
}
