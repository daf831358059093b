// The top of a class's page: its name and counts, and naming, merging and splitting it.

import { h, refill } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { go } from "../core/router.js";
import { ASIDE, className, on, realClasses, store, unnamedClasses } from "../core/store.js";
import { counted, number } from "../core/words.js";
import { button, classTag, heading } from "../parts/controls.js";
import { rename, split } from "../parts/decisions.js";
import { pickClass } from "../parts/picker.js";

export function classHeader(id, signal) {
  // The bar for naming stays once the class has a name, so that the pictures do not move up.
  const { named: cameNamed, suggested } = store.classes.get(id);
  const [title, naming] = [h("div"), h("div.naming")];
  const keys = { r: () => askName(id, suggested) };
  if (!cameNamed) keys.j = () => goToNextUnnamed(id);
  suggested.forEach((name, place) => (keys[place + 1] = () => giveName(id, name)));

  function render() {
    const entry = store.classes.get(id);
    if (!entry) return; // It has just lost its last image, or been merged elsewhere.
    const name = h("span.name", { title: className(id) }, className(id));
    const buttons = [
      cameNamed && button("Rename", keys.r, { glyph: "name", key: "R" }),
      button("Merge…", () => askMerge(id), { glyph: "merge" }),
      button("Split", () => splitInTwo(id), { glyph: "split" }),
    ];
    refill(title, heading([name, classTag(entry)], counts(entry), id !== ASIDE && buttons));
    if (!cameNamed) refill(naming, namingBar(entry, suggested, keys));
  }

  if (id !== ASIDE) bindKeys(keys, signal);
  on("change", render, signal);
  render();
  return [
    button("All classes", "", { glyph: "back", kind: "quiet.up" }),
    title,
    !cameNamed && naming,
  ];
}

function counts({ id, images, confirmed, unsure }) {
  if (id === ASIDE) return `${counted(images, "image")} of no class, which exports leave out`;
  return `${counted(images, "image")} · ${number(confirmed)} confirmed · ${number(unsure)} unsure`;
}

function namingBar({ named }, suggested, keys) {
  const [first, last] = named ? ["plain", "primary"] : ["primary", "plain"];
  const offers = suggested.map((name, place) => button(name, keys[place + 1], { key: place + 1 }));
  return [
    button(named ? "Rename" : "Name this class", keys.r, { glyph: "name", key: "R", kind: first }),
    h("span.suggestions", offers.length > 0 && h("span.soft", "Suggested"), offers),
    button("Next", keys.j, { key: "J", kind: last, title: "The next class that needs a name" }),
  ];
}

async function askName(id, suggested) {
  const { named, name } = store.classes.get(id) ?? {};
  const options = {
    mode: "new",
    text: named ? name : "",
    suggested,
    except: id,
    hint: "Merge…",
  };
  const choice = await pickClass(named ? "Rename this class" : "Name this class", options);
  if (choice !== null) giveName(id, choice);
}

/** To take the name of another class is to merge with it, which deserves a look first. */
function giveName(id, choice) {
  const other = realClasses().find((entry) => [entry.id, entry.name].includes(choice));
  if (!other) rename(id, choice);
  else if (other.id !== id) go(`compare/${other.id}/${id}`);
}

async function askMerge(id) {
  const other = await pickClass("Compare with", { mode: "existing", except: id });
  if (other === null) return;
  go(store.classes.get(other).named ? `compare/${other}/${id}` : `compare/${id}/${other}`);
}

async function splitInTwo(id) {
  const done = !store.saving && (await split(id));
  if (done) go(`compare/${id}/${done.new_class}?split`);
}

function goToNextUnnamed(id) {
  const others = unnamedClasses().filter((entry) => entry.id !== id);
  const next = others.find((entry) => entry.id > id) ?? others[0];
  go(next ? `class/${next.id}` : "");
}
