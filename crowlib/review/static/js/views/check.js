// The spot check: judge a random sample, and see how many of all the labels are right.

import { describeImages, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { show } from "../core/router.js";
import { follow, live, redraw, store, unnamedClasses } from "../core/store.js";
import { counted, number, percent } from "../core/words.js";
import { button, heading, meter, note } from "../parts/controls.js";
import { drawSample } from "../parts/decisions.js";
import { countUnconfirmed, GOOD_ENOUGH } from "../parts/progress.js";
import { asking } from "../parts/question.js";
import { allConfirmed, failed } from "../parts/states.js";
import { remember } from "../parts/steps.js";

const SAMPLE = 50;

export async function checkView({ signal }) {
  const skipped = new Set();
  const waiting = ({ check }) => check?.waiting.filter((id) => !skipped.has(id)) ?? [];
  let last = null; // A question stays the same object for as long as it is about one image.

  const asked = await follow(async (project) => {
    const [id] = waiting(project);
    if (id === undefined) return null;
    const { revision } = project.status;
    // New images must not reorder the choices on the screen.
    if (last?.images[0].id === id && last.revision === revision) return last;
    const [images, choices] = await Promise.all([describeImages([id]), get(`choices/${id}`)]);
    last = last?.images[0].id === id ? last : { names: [], unticked: new Set() };
    return Object.assign(last, { images, choices, revision });
  }, signal);

  const update = () => asked.reload().then(redraw, show);
  const onSkip = ({ images: [{ id }] }) => {
    skipped.add(id);
    remember("not sure", () => {
      skipped.delete(id);
      update();
    });
    update();
  };
  const card = asking(() => asked.value, { onSkip, signal, audit: true });
  const draw = () => {
    const { check } = store.project;
    if (asked.error) return failed(asked.error, show);
    if (!asked.value) return outcome(check);
    return [leadIn(check, check.drawn - waiting(store.project).length), card()];
  };
  return live("div", draw, signal);
}

function leadIn({ drawn, current }, done) {
  const position = h("p.soft", `${number(done + 1)} of ${number(drawn)}`);
  const bar = h("div.progress", meter({ confirmed: done, rest: drawn - done }), position);
  if (current) {
    const advice = "These are drawn at random, the doubtful more often. Answer the hard ones too.";
    return h("div.lead-in", heading("Spot check", advice), bar);
  }
  const advice = "Labels have changed since this check began. It measures them as they were then.";
  const size = Math.min(SAMPLE, countUnconfirmed(store.project.classes));
  const again = size > 0 && button("Start a new check", () => store.saving || drawSample(size));
  return h("div.lead-in.resumed", heading("Spot check", advice, again), bar);
}

function outcome(check) {
  const open = countUnconfirmed(store.project.classes);
  if (!open) return allConfirmed();
  const [leftOut, isCurrent] = [check?.waiting.length ?? 0, check?.current];
  const size = Math.min(SAMPLE, isCurrent ? open - leftOut : open);
  const draw = () => store.saving || drawSample(size);
  const buttons = [
    isCurrent && check.accuracy && onward(check.accuracy),
    leftOut > 0 && button("Answer those left out", show),
    size > 0 && isCurrent && button(`Check ${number(size)} more`, draw),
    size > 0 && !isCurrent && button(`Check ${counted(size, "image")}`, draw, { kind: "primary" }),
  ];
  const text = check?.checked
    ? `${counted(check.checked, "answer")} cannot tell how many labels are right. Check some more.`
    : "It takes one key an image. Your answers are kept as labels, so the work is not lost.";
  return h(
    "div.narrow",
    heading(
      "Spot check",
      "Judge a random sample, and crow works out how many of all its labels are right.",
    ),
    unnamedNote(),
    h("div.panel", check?.accuracy ? estimate(check) : h("p", text), h("div.buttons", buttons)),
  );
}

function onward({ estimate: share }) {
  const [text, path] =
    share >= GOOD_ENOUGH ? ["Export", "export"] : ["Answer more questions", "questions"];
  return button(text, path, { kind: "primary" });
}

function unnamedNote() {
  const { length } = unnamedClasses();
  const advice =
    "It is better to name them first: an image that gets its name here counts as wrong.";
  return length > 0 && note(h("strong", `${counted(length, "class")} without a name. `), advice);
}

function estimate({ accuracy: { estimate: share, low, high, checked, drawn, current }, right }) {
  const detail =
    `Very likely between ${percent(low)} and ${percent(high)}. crow was right about ` +
    `${number(right)} of the ${number(checked)} that you checked. The doubtful are drawn more often, so they weigh less. Confirmed labels count as right.`;
  const unanswered = `${number(drawn - checked)} of the sample went unanswered.`;
  return [
    h(
      "p.figure",
      h("strong", `About ${percent(share)}`),
      ` of the labels ${current ? "are" : "were"} right`,
    ),
    meter({ confirmed: 100 * low, range: 100 * (high - low), rest: 100 * (1 - high) }),
    h("p", detail),
    checked < drawn && note(unanswered, " If those were the hard ones, the estimate is too high."),
    !current && note("Labels have changed since this check. A new one shows where they stand now."),
  ];
}
