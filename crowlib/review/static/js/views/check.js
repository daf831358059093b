// The spot check: judge a random sample, and see how many of all the labels are right.

import { describeImages, get } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { show } from "../core/router.js";
import { succession } from "../core/signals.js";
import { on, store, unnamedClasses } from "../core/store.js";
import { counted, number, percent } from "../core/words.js";
import { button, heading, meter, note } from "../parts/controls.js";
import { drawSample } from "../parts/decisions.js";
import { countUnconfirmed, GOOD_ENOUGH } from "../parts/progress.js";
import { questionCard } from "../parts/question.js";
import { allConfirmed, failed } from "../parts/states.js";

const SAMPLE = 50;

export async function checkView({ signal }) {
  const [stage, skipped, nextTurn] = [h("div"), new Set(), succession(signal)];
  let asked;

  /** Follow the store, so that an answer, an undo and another tab all move the page on. */
  async function render() {
    const { check } = store.project;
    const waiting = check?.waiting.filter((id) => !skipped.has(id)) ?? [];
    if (waiting.length && waiting[0] === asked) return;
    const turn = nextTurn();
    [asked] = waiting;
    if (!waiting.length) return refill(stage, outcome(check));
    const [images, choices] = await Promise.all([describeImages([asked]), get(`choices/${asked}`)]);
    if (turn.aborted) return;
    const onSkip = () => {
      skipped.add(asked);
      update();
    };
    const card = questionCard({ images, choices }, { onSkip, signal: turn });
    fill(stage, leadIn(check.drawn - waiting.length, check.drawn), card);
    scrollTo(0, 0);
  }

  const update = () => render().catch((error) => fill(stage, failed(error, show)));
  on("change", update, signal);
  await render();
  return stage;
}

function leadIn(done, drawn) {
  const position = h("p.soft", `${number(done + 1)} of ${number(drawn)}`);
  const bar = h("div.progress", meter({ confirmed: done, rest: drawn - done }), position);
  return h(
    "div.lead-in",
    heading("Spot check", "These are drawn at random. Answer the hard ones too."),
    bar,
  );
}

function outcome(check) {
  const open = countUnconfirmed(store.project.classes);
  if (!open) return allConfirmed();
  const [leftOut, isCurrent] = [check?.waiting.length ?? 0, check?.accuracy?.current];
  const size = Math.min(SAMPLE, open - leftOut);
  const draw = () => store.saving || drawSample(size);
  const buttons = [
    isCurrent && onward(check.accuracy),
    leftOut > 0 && button("Answer those left out", show),
    size > 0 && isCurrent && button(`Check ${number(size)} more`, draw),
    size > 0 && !isCurrent && button(`Check ${counted(size, "image")}`, draw, { kind: "primary" }),
  ];
  const introduction = h(
    "p",
    "It takes one key an image. Your answers are kept as labels, so the work is not lost.",
  );
  return h(
    "div.narrow",
    heading(
      "Spot check",
      "Judge a random sample, and crow works out how many of all its labels are right.",
    ),
    unnamedNote(),
    h("div.panel", check?.accuracy ? estimate(check) : introduction, h("div.buttons", buttons)),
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
    `${number(right)} of the ${number(checked)} that you checked, and confirmed labels count as right.`;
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
