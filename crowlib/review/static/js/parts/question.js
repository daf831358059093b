// One question: pictures on one side, and on the other the answers, each with a key.
//
// A question has the details of its `images`, the class numbers that are its `choices`, of which
// the first is crow's own, some unused `names`, and the set of images that are `unticked`.

import { h } from "../core/dom.js";
import { bindArrows, bindKeys } from "../core/keys.js";
import { ASIDE, className, redraw, store } from "../core/store.js";
import { counted } from "../core/words.js";
import { button, classTag, iconButton, keyCap } from "./controls.js";
import { label } from "./decisions.js";
import { icon } from "./icons.js";
import { openLightbox } from "./lightbox.js";
import { pickClass } from "./picker.js";
import { covers, picture } from "./picture.js";
import { remember } from "./steps.js";

const MOST_ANSWERS = 4;

/**
 * Bind the keys for whichever question is `current`, and return a function that draws it.
 * `onAnswer` is called once an answer is stored, and `audit` marks it as a spot check's.
 */
export function asking(current, { onSkip, signal, onAnswer = null, audit = false }) {
  async function answer(question, to) {
    const ids = ticked(question);
    if (store.saving || to === null || !ids.length || question !== current()) return;
    const before = store.status.revision;
    question.isBeingAnswered = true;
    const done = await label(ids, to, { audit, asked: true });
    question.isBeingAnswered = false;
    if (done) onAnswer?.(question, before);
  }

  async function pick(question, mode) {
    const what = counted(ticked(question).length, "image");
    const title = `${mode === "new" ? "New class" : "Class"} for ${what}`;
    answer(question, await pickClass(() => ({ title, suggested: names(question) }), { mode }));
  }

  const choose = (place) => (question) => answer(question, offers(question)[place]?.to ?? null);
  const acts = {
    m: (question) => pick(question, "any"),
    n: (question) => pick(question, "new"),
    o: (question) => enlarge(question, 0),
    s: (question) => store.saving || onSkip(question),
    x: (question) => answer(question, ASIDE),
    y: (question) => classesOf(question)[0]?.named && answer(question, classesOf(question)[0].id),
    ...Object.fromEntries(Array.from({ length: MOST_ANSWERS }, (_, n) => [n + 1, choose(n)])),
  };
  const keys = Object.fromEntries(
    Object.entries(acts).map(([key, act]) => [key, () => current() && act(current())]),
  );
  bindKeys(keys, signal);
  bindArrows(".member .frame", signal);
  return () => card(current(), keys);
}

const ticked = ({ images, unticked }) =>
  images.map(({ id }) => id).filter((id) => !unticked.has(id));

const classesOf = ({ choices }) => choices.map((id) => store.classes.get(id)).filter(Boolean);

/** The names that crow would give it, which no class has. */
function names(question) {
  const taken = new Set(store.project.classes.map(({ name }) => name));
  const suggested = classesOf(question)[0]?.suggested ?? [];
  return [...new Set([...suggested, ...question.names])].filter((name) => !taken.has(name));
}

const enlarge = ({ images }, place) =>
  openLightbox(
    images.map(({ id }) => id),
    place,
    { canDecide: false },
  );

function card(question, keys) {
  const [{ images }, [best]] = [question, classesOf(question)];
  const except = images.map(({ id }) => id);
  const choices = offers(question).map((offer, place) =>
    choice(offer, place, except, keys[place + 1]),
  );
  const answers = h(
    "div.answers",
    h("h2", { "aria-live": "polite" }, wording(ticked(question).length, best)),
    h("p.soft", advice(images.length, best)),
    h("div.choices", choices),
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
  return h(
    "div.question",
    images.length > 1 ? group(question) : single(images[0], keys.o),
    answers,
  );
}

/** An answer for each class, and one for a suggested name: first if crow's class has none. */
function offers(question) {
  const [classes, [name]] = [classesOf(question), names(question)];
  const plain = classes.map((entry) => ({
    to: entry.id,
    name: className(entry.id),
    tag: classTag(entry),
    entry,
  }));
  if (!name) return plain;
  const suggestion = { to: name, name, tag: h("span.tag", "Suggested name") };
  const others = plain.slice(0, MOST_ANSWERS - 1);
  return classes[0]?.named
    ? [...others, suggestion]
    : [{ ...suggestion, entry: classes[0] }, ...others];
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

function group(question) {
  const { images, unticked } = question;
  const flip = (id) => {
    if (!unticked.delete(id)) unticked.add(id);
    redraw();
  };
  const members = images.map(({ id, path }, place) => {
    const onclick = () => {
      remember(`${unticked.has(id) ? "tick" : "untick"} 1 image`, () => flip(id));
      flip(id);
    };
    const checked = String(!unticked.has(id));
    const attributes = {
      type: "button",
      role: "checkbox",
      "aria-checked": checked,
      title: path,
      onclick,
    };
    return h(
      "div.member",
      h("button.frame", attributes, picture(id, { path }), h("span.tick", icon("check"))),
      iconButton("enlarge", "Open at full size", () => enlarge(question, place)),
    );
  });
  return h(`div.subject.group.${images.length > 4 ? "many" : "few"}`, members);
}

function choice({ name, tag, entry = null }, place, except, onclick) {
  return h(
    "button.choice",
    { type: "button", "aria-keyshortcuts": place + 1, onclick },
    keyCap(place + 1),
    h("span.about", h("span.name", name), tag),
    h("span.strip", entry && covers(entry, 3, { except, exampleFirst: true })),
  );
}
