// Two classes side by side, to merge or to keep apart.

import { describeImages, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { go } from "../core/router.js";
import { ASIDE, className, follow, live, store } from "../core/store.js";
import { counted } from "../core/words.js";
import { button, classTag, heading } from "../parts/controls.js";
import { keepApart, merge, swap } from "../parts/decisions.js";
import { openLightbox } from "../parts/lightbox.js";
import { picture } from "../parts/picture.js";
import { deadEnd } from "../parts/states.js";
import { remember, undoStep } from "../parts/steps.js";
import { pathAfter } from "./pairs.js";

const SHOWN = 32;

/** The path that compares two classes, of which the user's own, or else the first, is kept. */
export function comparePath(first, second) {
  const [one, other] = [first, second].map((id) => store.classes.get(id));
  const keepsOther = (one.novel - other.novel || other.named - one.named) > 0;
  return keepsOther ? `compare/${second}/${first}` : `compare/${first}/${second}`;
}

/** The first class keeps its name. The query is "listed" among likely pairs, or a "split". */
export async function compareView({ parts: [kept, other], query, signal }) {
  const areTwo = (classes) =>
    kept !== other &&
    [kept, other].every((id) => id !== ASIDE && classes.some((one) => one.id === id));
  const fetchSides = ({ classes }) => areTwo(classes) && Promise.all([kept, other].map(sample));
  const sides = await follow(fetchSides, signal);
  const top = query.has("split")
    ? () => afterSplit(kept, other, Number(query.get("split")))
    : choice(kept, other, query, () => sides.value, signal);
  const draw = () =>
    sides.value
      ? [h("div.pinned", top()), h("div.sides", sides.value.map(side))]
      : deadEnd(
          "merge",
          "These are no longer two classes",
          "One has been merged, or has no images left.",
        );
  return live("div", draw, signal);
}

/** Bind the keys, and return a function that draws the question. */
function choice(kept, other, query, areTwo, signal) {
  const here = `compare/${kept}/${other}?${query}`;
  const onward = (id) => go(query.has("listed") ? pathAfter([kept, other]) : `class/${id}`);
  const deciding = (decide, then) => async () => {
    if (areTwo() && !store.saving && (await decide(kept, other))) onward(then);
  };
  const notSure = () => {
    remember("not sure", () => go(here));
    onward(other);
  };
  const keys = { m: deciding(merge, kept), d: deciding(keepApart, other), s: notSure };
  const swapped = `compare/${other}/${kept}?${query}`;
  bindKeys(keys, signal);
  return () =>
    heading(
      "Are these the same?",
      `Merging puts “${className(other)}” into “${className(kept)}”. You can undo it later.`,
      button("Merge", keys.m, { glyph: "merge", key: "M", kind: "primary" }),
      button("They differ", keys.d, { key: "D" }),
      button("Not sure", keys.s, { key: "S" }),
      button("Swap", swapped, { glyph: "swap", kind: "quiet", title: "Keep the other name" }),
    );
}

function afterSplit(kept, fresh, step) {
  const rejoin = async () => {
    const isLast = store.project.last_step?.id === step;
    if (!store.saving && (await (isLast ? undoStep(() => step) : merge(kept, fresh))))
      go(`class/${kept}`);
  };
  const title = `Give the name “${className(kept)}” to the other half`;
  return heading(
    "Split in two",
    "crow parted the class by its looks. Confirmed images have stayed.",
    button("Open the new class", `class/${fresh}`, { glyph: "name", kind: "primary" }),
    button("Swap", () => store.saving || swap(kept, fresh), { glyph: "swap", title }),
    button("Put them back", rejoin, { glyph: "undo" }),
  );
}

/** Take an even spread of a class's images, from the surest to the least sure. */
async function sample(id) {
  const { images, examples } = await get(`classes/${id}`);
  const count = Math.min(SHOWN, images.length);
  const ids = Array.from({ length: count }, (_, n) =>
    images.at(-1 - Math.floor((n * images.length) / count)),
  );
  return { id, examples, images: await describeImages(ids) };
}

function side({ id, images, examples }) {
  const [entry, ids] = [store.classes.get(id), images.map((image) => image.id)];
  const shots = images.map(({ path }, place) => {
    const onclick = () => openLightbox(ids, place, { canDecide: false });
    return h(
      "button.shot",
      { type: "button", title: path, onclick },
      picture(ids[place], { path }),
    );
  });
  const exampleShot = (example) =>
    h("div.shot", picture(example.id, { path: example.path, kind: "example" }));
  const size = ids.length ? counted(entry.images, "image") : "Only your examples";
  return h(
    "section.side",
    h("h2", h("a.name", { href: `#/class/${id}`, title: entry.name }, entry.name)),
    h("p", h("span.soft", size), classTag(entry)),
    h("div.shots", ids.length ? shots : examples.map(exampleShot)),
  );
}
