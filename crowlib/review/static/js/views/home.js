// The first screen: what was found, how far to trust it, what to do next, and all the classes.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { follow, live, realClasses, store, unnamedClasses } from "../core/store.js";
import { counted, number, percent } from "../core/words.js";
import { note } from "../parts/controls.js";
import { isFiltered, where } from "../parts/filter.js";
import { icon } from "../parts/icons.js";
import { proposalBar } from "../parts/moves.js";
import { picture } from "../parts/picture.js";
import { countUnconfirmed, GOOD_ENOUGH, progress, tally } from "../parts/progress.js";
import { classList } from "./class-list.js";

export async function homeView({ signal, memory }) {
  const first = store.project; // Notes that came and went with new images would move the cards.
  const summary = () => [
    h("div.found", found()),
    h("nav.steps", { "aria-label": "What to do next" }, nextSteps()),
  ];
  const [proposal, filtered] = await Promise.all([
    proposalBar(signal),
    isFiltered() && follow(() => get(`classes${where()}`), signal),
  ]);
  return [
    live("section.summary", summary, signal),
    live("div", () => [doubts(first), suspects(first), lostPictures()], signal),
    classList(signal, memory, filtered),
    proposal,
  ];
}

function found() {
  const { classes } = store.project;
  const images = classes.reduce((sum, entry) => sum + entry.images, 0);
  const used = realClasses().filter((entry) => entry.images);
  const fresh = used.filter(({ novel }) => novel).length;
  const known = used.length - fresh;
  const kinds = `${number(known)} of your own, and ${fresh ? `${number(fresh)} new` : "no new one"}. `;
  return [
    h("h1", `${counted(images, "image")} in ${counted(used.length, "class")}`),
    h("p.soft", known ? kinds : "All of them are new. ", trust()),
    progress(classes),
  ];
}

function trust() {
  const { check, classes } = store.project;
  if (!countUnconfirmed(classes)) return "You have confirmed every label.";
  if (!check?.accuracy || check.waiting.length) {
    return "The bar is crow's own opinion: only a spot check shows how many labels are right.";
  }
  const [estimate, low, high] = ["estimate", "low", "high"].map((key) =>
    percent(check.accuracy[key]),
  );
  const range = `(between ${low} and ${high})`;
  return check.accuracy.current
    ? [
        "By your spot check, ",
        h("strong", `about ${estimate} of the labels are right`),
        ` ${range}.`,
      ]
    : `At your last spot check, about ${estimate} were right ${range}. Labels have changed since.`;
}

/** Three things to do, of which the most useful now is marked. */
function nextSteps() {
  const { check, classes } = store.project;
  const unnamed = unnamedClasses();
  const { unsure, likely } = tally(classes);
  const begun = check?.waiting.length > 0;
  const checked = check?.accuracy?.current && !begun;
  const ready = !countUnconfirmed(classes) || (checked && check.accuracy.estimate >= GOOD_ENOUGH);
  const doubtful = checked || unsure > (1 - GOOD_ENOUGH) * (unsure + likely);
  const next = unnamed.length ? 0 : doubtful && !ready && !begun ? 1 : 2;
  const steps = [
    unnamed.length
      ? [
          "name",
          `Name ${counted(unnamed.length, "new class")}`,
          "Look at each, and say what it is",
          `class/${unnamed[0].id}`,
        ]
      : ["merge", "Compare alike classes", "Merge those that are one", "pairs"],
    ["question", "Answer questions", "One key each, and crow learns", "questions"],
    ready
      ? ["export", "Export the result", "As class folders, or for another tool", "export"]
      : [
          "spot",
          begun ? "Finish the spot check" : "Spot-check",
          "Measure how many labels are right",
          "check",
        ],
  ];
  return steps.map(([glyph, title, text, path], place) => {
    const words = h("span", h("strong", title), h("small", text));
    return h(
      place === next ? "a.step.next" : "a.step",
      { href: `#/${path}` },
      icon(glyph),
      words,
      icon("next"),
    );
  });
}

/** Shown until a spot check, or the user's own eyes, have said more. */
function doubts(first) {
  const { check, classes } = store.project;
  if ((check?.accuracy && !check.waiting.length) || !countUnconfirmed(classes)) return null;
  const reasons = first.doubts.map((text) => h("p", text));
  const summary = h(
    "summary",
    h("strong", "crow was unsure of its first sorting,"),
    " so look through every class.",
  );
  return reasons.length > 0 && note(h("details", summary, reasons));
}

function suspects(first) {
  if (!first.n_suspects) return null;
  const { suspects: listed, n_suspects: count } = store.project;
  const item = ({ id, path, label, likelier }) => {
    const words = ["Labelled ", h("strong", label), ", but looks like ", h("strong", likelier)];
    const shown = store.project.has_pictures && picture(id, { path, kind: "example" });
    return h("li", shown, h("span", words, h("small", path)));
  };
  const title = h("strong", `${counted(count, "example")} may have the wrong label.`);
  const advice = h("p", "Correct any mistake among your examples, and run crow discover again.");
  const more = count > listed.length && h("p", "The report lists the others.");
  const list = h("ul.suspects", listed.map(item));
  return note(h("details", h("summary", title), advice, list, more));
}

function lostPictures() {
  const { lost_folders: lost, has_pictures: hasPictures } = store.project;
  const title = hasPictures ? "Some pictures cannot be shown. " : "There are no pictures to show. ";
  const text =
    `No image file was found in ${lost.join(" or ")}. A project made from features may have none. ` +
    "If they have moved, run crow add on their new folder.";
  return lost.length > 0 && note(h("strong", title), text);
}
