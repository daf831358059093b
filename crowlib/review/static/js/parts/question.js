// One question: pictures on one side, and on the other the answers, each with a key.

import { fill, h } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { ASIDE, className, store } from "../core/store.js";
import { counted } from "../core/words.js";
import { button, classTag, iconButton, keyCap } from "./controls.js";
import { label } from "./decisions.js";
import { icon } from "./icons.js";
import { openLightbox } from "./lightbox.js";
import { pickClass } from "./picker.js";
import { covers, picture } from "./picture.js";

const MOST_ANSWERS = 4;

/**
 * Ask which class some images are. `images` are their details, and `choices` class numbers of
 * which the first is crow's own. `onAnswer` is called once an answer is stored.
 */
export function questionCard({ images, choices }, { onAnswer, onSkip, signal }) {
  const ids = images.map(({ id }) => id);
  const chosen = new Set(ids);
  const classes = choices.map((id) => store.classes.get(id)).filter(Boolean);
  const [best] = classes;
  const offered = offers(classes);
  const prompt = h("h2", { "aria-live": "polite" }, wording(chosen.size, best));
  let waiting = false;

  async function answer(to) {
    if (waiting || to === null || !chosen.size) return;
    waiting = true;
    if (await label([...chosen], to)) onAnswer?.();
    else waiting = false;
  }

  function toggle(id) {
    if (!chosen.delete(id)) chosen.add(id);
    fill(prompt, wording(chosen.size, best));
    return chosen.has(id);
  }

  async function pick(mode) {
    const title = `${mode === "new" ? "New class" : "Class"} for ${counted(chosen.size, "image")}`;
    answer(await pickClass(title, { mode, suggested: best?.suggested }));
  }

  const enlarge = (place) => openLightbox(ids, place, { canDecide: false });
  const keys = {
    m: () => pick("any"),
    n: () => pick("new"),
    o: () => enlarge(0),
    s: () => waiting || onSkip(),
    x: () => answer(ASIDE),
  };
  offered.forEach(({ to }, place) => (keys[place + 1] = () => answer(to)));
  if (best?.named) keys.y = keys[1];
  bindKeys(keys, signal);

  const answers = h(
    "div.answers",
    prompt,
    h("p.soft", advice(images.length, best)),
    h(
      "div.choices",
      offered.map((offer, place) => choice(offer, place, ids, keys[place + 1])),
    ),
    h(
      "div.others",
      button("New class…", keys.n, {
        glyph: "plus",
        key: "N",
        kind: best?.named ? "plain" : "primary",
      }),
      button("Another class…", keys.m, { glyph: "search", key: "M" }),
      button("Set aside", keys.x, { glyph: "aside", key: "X" }),
      button("Not sure", keys.s, { glyph: "question", key: "S" }),
    ),
  );
  const subject = images.length > 1 ? group(images, toggle, enlarge) : single(images[0], keys.o);
  return h("div.question", subject, answers);
}

/** An answer for each class, after one for the name that crow suggests for the first. */
function offers(classes) {
  const plain = classes.map((entry) => ({
    to: entry.id,
    name: className(entry.id),
    tag: classTag(entry),
    entry,
  }));
  const [name] = classes[0]?.suggested ?? [];
  const suggestion = name && {
    to: name,
    name,
    tag: h("span.tag", "Suggested name"),
    entry: classes[0],
  };
  return suggestion ? [suggestion, ...plain.slice(0, MOST_ANSWERS - 1)] : plain;
}

function wording(count, best) {
  if (!count) return "Tick at least one image";
  const hasGuess = best?.named && best.id !== ASIDE;
  if (!hasGuess) return count === 1 ? "What is this?" : `What do these ${count} show?`;
  return [count === 1 ? "Is this " : `Are all ${count} `, h("b", best.name), "?"];
}

function advice(count, best) {
  const first = best?.named ? "crow's best guess is first." : "Name it, or pick a class.";
  return count > 1 ? `${first} Untick any that do not belong.` : first;
}

function single({ id, path }, onclick) {
  const attributes = { type: "button", title: "Open at full size (O)", onclick };
  const shot = h("button.shot", attributes, picture(id, { path, size: "large" }));
  return h("figure.subject", shot, h("figcaption.soft.name", path));
}

function group(images, toggle, enlarge) {
  const members = images.map(({ id, path }, place) => {
    const onclick = () => (box.ariaChecked = toggle(id));
    const attributes = {
      type: "button",
      role: "checkbox",
      "aria-checked": "true",
      title: path,
      onclick,
    };
    const box = h("button.frame", attributes, picture(id, { path }), h("span.tick", icon("check")));
    return h(
      "div.member",
      box,
      iconButton("enlarge", "Open at full size", () => enlarge(place)),
    );
  });
  return h(`div.subject.group.${images.length > 4 ? "many" : "few"}`, members);
}

function choice({ name, tag, entry }, place, except, onclick) {
  return h(
    "button.choice",
    { type: "button", "aria-keyshortcuts": place + 1, onclick },
    keyCap(place + 1),
    h("span.about", h("span.name", name), tag),
    h("span.strip", covers(entry, 3, { except, exampleFirst: true })),
  );
}
