// The queue of the questions whose answers teach crow the most.

import { fill, h, refill } from "../core/dom.js";
import { show } from "../core/router.js";
import { succession } from "../core/signals.js";
import { on, store } from "../core/store.js";
import { button, heading } from "../parts/controls.js";
import { progress } from "../parts/progress.js";
import { questionCard } from "../parts/question.js";
import { allConfirmed, empty, failed, loading } from "../parts/states.js";
import { QuestionQueue } from "./question-queue.js";

// The images of which the user was not sure, until the page is loaded again.
const skipped = new Set();

export async function questionsView({ signal }) {
  const [stage, bar] = [h("div"), h("div")];
  const [queue, nextTurn] = [new QuestionQueue(skipped), succession(signal)];
  const answered = []; // Each question, with the revision before its answer.

  function ask(question) {
    const turn = nextTurn();
    if (!question) return fill(stage, skipped.size ? onlySkipped() : allConfirmed());
    const before = store.status.revision;
    const onAnswer = () => {
      answered.push({ question, before });
      advance();
    };
    const onSkip = () => {
      for (const { id } of question.images) skipped.add(id);
      advance();
    };
    fill(stage, questionCard(question, { onAnswer, onSkip, signal: turn }));
    scrollTo(0, 0);
  }

  async function advance() {
    const turn = nextTurn();
    if (!queue.ready) fill(stage, loading("Choosing the next question…"));
    try {
      const question = await queue.next();
      if (!turn.aborted) ask(question);
    } catch (error) {
      fill(stage, failed(error, show));
    }
  }

  function onChange() {
    refill(bar, progress(store.project.classes));
    const wasUndone = answered.at(-1)?.before === store.status.revision;
    if (wasUndone) ask(queue.putBack(answered.pop().question));
  }

  on("change", onChange, signal);
  onChange();
  ask(await queue.next());
  return [
    h("div.lead-in", heading("Questions", "Each answer also corrects the images like it."), bar),
    stage,
  ];
}

function onlySkipped() {
  const again = () => {
    skipped.clear();
    show();
  };
  const text = "You were not sure of the images that remain.";
  return empty("question", "Only the hard ones are left", text, button("Ask them again", again));
}
