// The top of a class's page: its name and counts, and naming, merging and splitting it.

import { h } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { go } from "../core/router.js";
import { ASIDE, className, live, realClasses, store, unnamedClasses } from "../core/store.js";
import { counted, number } from "../core/words.js";
import { button, classTag, heading } from "../parts/controls.js";
import { rename, split } from "../parts/decisions.js";
import { pickClass } from "../parts/picker.js";
import { comparePath } from "./compare.js";

/** `became` gives the class that this one now is or is part of, or null if it was undone. */
export function classHeader(id, became, signal) {
  // The bar for naming stays once the class has a name, so that the pictures do not move up.
  const cameNamed = store.classes.get(id).named;
  const suggested = () => store.classes.get(id)?.suggested ?? [];
  const keys = { r: () => askName(id) };
  if (!cameNamed) keys.j = () => goToNextUnnamed(id);
  for (const place of [0, 1, 2]) {
    keys[place + 1] = () => suggested()[place] && giveName(id, suggested()[place]);
  }

  function title() {
    const entry = store.classes.get(id);
    if (!entry) return gone(id, became());
    const name = h("span.name", { title: className(id) }, className(id));
    const buttons = [
      cameNamed && button("Rename", keys.r, { glyph: "name", key: "R" }),
      button("Merge…", () => askMerge(id), { glyph: "merge" }),
      button("Split", () => splitInTwo(id), { glyph: "split" }),
    ];
    return heading([name, classTag(entry)], counts(entry), id !== ASIDE && buttons);
  }

  if (id !== ASIDE) bindKeys(keys, signal);
  return [
    button("All classes", "", { glyph: "back", kind: "quiet.up" }),
    live("div", title, signal),
    !cameNamed && live("div.naming", () => namingBar(store.classes.get(id), keys), signal),
  ];
}

function gone(id, now) {
  if (now === null) return heading("This class is gone", "The step that made it has been undone.");
  if (now === id)
    return heading("This class has no images now", "They have gone to other classes.");
  const open = button("Open that class", `class/${now}`);
  return heading("This class has been merged", `It is part of “${className(now)}” now.`, open);
}

function counts({ id, images, confirmed, unsure }) {
  if (id === ASIDE) return `${counted(images, "image")} of no class, which exports leave out`;
  return `${counted(images, "image")} · ${number(confirmed)} confirmed · ${number(unsure)} unsure`;
}

function namingBar(entry, keys) {
  const { named, suggested } = entry ?? { named: true, suggested: [] };
  const [first, last] = named ? ["plain", "primary"] : ["primary", "plain"];
  const offers = suggested.map((name, place) => button(name, keys[place + 1], { key: place + 1 }));
  const options = { glyph: "name", key: "R", kind: first, disabled: !entry };
  return [
    button(named ? "Rename" : "Name this class", keys.r, options),
    h("span.suggestions", offers.length > 0 && h("span.soft", "Suggested"), offers),
    button("Next", keys.j, { key: "J", kind: last, title: "The next class that needs a name" }),
  ];
}

async function askName(id) {
  const subject = () => {
    const { named, name, suggested } = store.classes.get(id) ?? {};
    return name && { title: `${named ? "Rename" : "Name"} “${name}”`, suggested };
  };
  if (!subject()) return;
  const { named, name } = store.classes.get(id);
  const options = { mode: "new", text: named ? name : "", except: id, hint: "Merge…" };
  const choice = await pickClass(subject, options);
  if (choice !== null) giveName(id, choice);
}

/** To take the name of another class is to merge with it, which deserves a look first. */
function giveName(id, choice) {
  const other = realClasses().find((entry) => [entry.id, entry.name].includes(choice));
  if (!other) rename(id, choice);
  else if (other.id !== id) go(`compare/${other.id}/${id}`);
}

async function askMerge(id) {
  const subject = () => store.classes.has(id) && { title: `Compare “${className(id)}” with` };
  const other = await pickClass(subject, { mode: "existing", except: id });
  if (other !== null) go(comparePath(other, id));
}

async function splitInTwo(id) {
  const done = !store.saving && (await split(id));
  if (done) go(`compare/${id}/${done.new_class}?split=${done.step}`);
}

function goToNextUnnamed(id) {
  const others = unnamedClasses().filter((entry) => entry.id !== id);
  const next = others.find((entry) => entry.id > id) ?? others[0];
  go(next ? `class/${next.id}` : "");
}
