// Two classes side by side, to merge or to keep apart.

import { describeImages, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { go, show } from "../core/router.js";
import { ASIDE, className, on, store } from "../core/store.js";
import { counted } from "../core/words.js";
import { button, classTag, heading } from "../parts/controls.js";
import { keepApart, merge, undo } from "../parts/decisions.js";
import { openLightbox } from "../parts/lightbox.js";
import { picture } from "../parts/picture.js";
import { deadEnd } from "../parts/states.js";
import { pathAfter } from "./pairs.js";

const SHOWN = 32;

/** The first class keeps its name. The query is "listed" among likely pairs, or "split". */
export async function compareView({ parts: [kept, other], query, signal }) {
  const areTwo = () =>
    kept !== other && [kept, other].every((id) => id !== ASIDE && store.classes.has(id));
  if (!areTwo()) {
    on("change", () => areTwo() && show(), signal);
    return deadEnd(
      "merge",
      "These are no longer two classes",
      "One has been merged, or has no images left.",
    );
  }
  const sides = await Promise.all([kept, other].map(side));
  const top = query.has("split") ? afterSplit(kept, other) : choice(kept, other, query, signal);
  return [h("div.pinned", top), h("div.sides", sides)];
}

function choice(kept, other, query, signal) {
  const onward = (id) => go(query.has("listed") ? pathAfter([kept, other]) : `class/${id}`);
  const deciding = (decide, then) => async () => {
    if (!store.saving && (await decide(kept, other))) onward(then);
  };
  const keys = { m: deciding(merge, kept), d: deciding(keepApart, other), s: () => onward(other) };
  const swapped = `compare/${other}/${kept}?${query}`;
  bindKeys(keys, signal);
  return heading(
    "Are these the same?",
    `Merging puts “${className(other)}” into “${className(kept)}”. You can undo it later.`,
    button("Merge", keys.m, { glyph: "merge", key: "M", kind: "primary" }),
    button("They differ", keys.d, { key: "D" }),
    button("Not sure", keys.s, { key: "S" }),
    button("Swap", swapped, { glyph: "swap", kind: "quiet", title: "Keep the other name" }),
  );
}

function afterSplit(kept, fresh) {
  const rejoin = async () => {
    const isLast =
      store.project.last_step === `split "${className(fresh)}" from "${className(kept)}"`;
    if (!store.saving && (await (isLast ? undo() : merge(kept, fresh)))) go(`class/${kept}`);
  };
  return heading(
    "Split in two",
    "crow parted the class by its looks. Confirmed images have stayed.",
    button("Name the new class", `class/${fresh}`, { glyph: "name", kind: "primary" }),
    button("Put them back", rejoin, { glyph: "undo" }),
  );
}

/** Show a class by an even spread of its images, from the surest to the least sure. */
async function side(id) {
  const entry = store.classes.get(id);
  const { images, examples } = await get(`classes/${id}`);
  const count = Math.min(SHOWN, images.length);
  const ids = Array.from({ length: count }, (_, n) =>
    images.at(-1 - Math.floor((n * images.length) / count)),
  );
  const shots = (await describeImages(ids)).map(({ path }, place) => {
    const onclick = () => openLightbox(ids, place, { canDecide: false });
    return h(
      "button.shot",
      { type: "button", title: path, onclick },
      picture(ids[place], { path }),
    );
  });
  const exampleShot = (example) =>
    h("div.shot", picture(example.id, { path: example.path, kind: "example" }));
  const size = count ? counted(entry.images, "image") : "Only your examples";
  return h(
    "section.side",
    h("h2", h("a.name", { href: `#/class/${id}`, title: entry.name }, entry.name)),
    h("p", h("span.soft", size), classTag(entry)),
    h("div.shots", count ? shots : examples.map(exampleShot)),
  );
}
