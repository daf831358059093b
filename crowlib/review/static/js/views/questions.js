// The questions whose answers teach crow the most, one after another.

import { h } from "../core/dom.js";
import { show } from "../core/router.js";
import { live, on, redraw, store } from "../core/store.js";
import { button, heading } from "../parts/controls.js";
import { countUnconfirmed, progress } from "../parts/progress.js";
import { asking } from "../parts/question.js";
import { allConfirmed, empty, failed, loading } from "../parts/states.js";
import { remember } from "../parts/steps.js";
import { QuestionQueue } from "./question-queue.js";

// These outlast the view, so that undo finds its question from anywhere.
const queue = new QuestionQueue();
const answered = []; // Each question, with the revision before its answer.

export async function questionsView({ signal }) {
  let failure = null;
  let { revision } = store.status;

  async function wait(work) {
    redraw();
    failure = await work.then(
      () => null,
      (error) => error,
    );
    redraw();
  }

  function advance() {
    scrollTo(0, 0);
    wait(queue.next());
  }

  function onAnswer(question, before) {
    answered.push({ question, before });
    advance();
  }

  function onSkip(question) {
    const ids = question.images.map(({ id }) => id);
    for (const id of ids) queue.skipped.add(id);
    remember("not sure", () => {
      for (const id of ids) queue.skipped.delete(id);
      queue.putBack(question);
      redraw();
    });
    advance();
  }

  /** After an undo its question returns. After any step but an answer, the question is renewed. */
  function onChange() {
    if (revision === store.status.revision) return;
    revision = store.status.revision;
    if (answered.at(-1)?.before === revision) queue.putBack(answered.pop().question);
    else if (!queue.current?.isBeingAnswered) wait(queue.renew());
  }

  const card = asking(() => queue.current, { onAnswer, onSkip, signal });
  const stage = () => {
    if (failure) return failed(failure, show);
    if (queue.current === null) return loading("Choosing the next question…");
    return queue.current ? card() : nothingToAsk();
  };
  on("change", onChange, signal);
  on("elsewhere", () => queue.current?.isBeingAnswered && wait(queue.renew()), signal);
  await queue.renew();
  const title = heading("Questions", "Each answer also corrects the images like it.");
  const bar = live("div", () => progress(store.project.classes), signal);
  return [h("div.lead-in", title, bar), live("div", stage, signal)];
}

function nothingToAsk() {
  if (!countUnconfirmed(store.project.classes)) return allConfirmed();
  if (!queue.skipped.size) {
    const onward = button("Finish the spot check", "check", { kind: "primary" });
    return empty("spot", "Only the spot check is left", "Its images are asked there.", onward);
  }
  const again = () => {
    queue.skipped.clear();
    show();
  };
  const text = "You were not sure of the images that remain.";
  return empty("question", "Only the hard ones are left", text, button("Ask them again", again));
}
