// Send a step to the server, and tell the user what came of it.

import { Outdated, Unreachable } from "../core/api.js";
import { on, send, store } from "../core/store.js";
import { counted, sentence } from "../core/words.js";
import { button } from "./controls.js";
import { dismissToast, toast } from "./toast.js";

const OUTDATED =
  "Not saved: the project was just changed in another tab or program. " +
  "This page now shows that. Look again, and repeat your step.";

// What the user has done that is no step of the project, such as unticking an image.
const acts = [];
let announced = null; // The last step, while the count of what it changed is still to come.

/**
 * Resolve to the server's answer, or to null if nothing was stored. The announcement is
 * followed by how many other labels the step changed.
 */
export async function takeStep(path, body, announcement) {
  try {
    const done = await send(path, body);
    announced = announcement ? { text: announcement, step: done.step } : null;
    if (announced) announce();
    else dismissToast();
    return done;
  } catch (error) {
    toast(whyNot(error), { problem: true });
    return null;
  }
}

/** Note an act that only this tab knows of, so that undo takes it back in its turn. */
export function remember(what, takeBack) {
  acts.push({ what, takeBack, revision: store.status.revision });
  dismissToast(); // Its Undo would no longer mean the step that it names.
  announced = null;
}

const lastOwnAct = () => (acts.at(-1)?.revision === store.status.revision ? acts.at(-1) : null);

/** Say what undo would take back. */
export const lastAct = () => lastOwnAct()?.what ?? store.project.last_step?.summary;

/** Take back the last thing that the user did, whether it was stored or not. */
export async function undo() {
  if (!store.saving && lastOwnAct()) {
    const { what, takeBack } = acts.pop();
    takeBack();
    return toast(`Undone: ${what}`);
  }
  if (!store.project.last_step && !store.saving) return toast("There is nothing to undo.");
  return undoStep(() => store.project.last_step?.id ?? 0);
}

/** `which` gives the step's number, once the steps before this one are stored. */
export async function undoStep(which) {
  const done = await takeStep("undo", () => ({ id: which() }));
  const again = store.project.next_step && button("Redo", redo, { kind: "quiet" });
  if (done) toast(`Undone: ${done.summary}`, { actions: [again] });
  return done;
}

export async function redo() {
  if (!store.project.next_step && !store.saving) return toast("There is nothing to redo.");
  const done = await takeStep("redo", {});
  if (done) toast(`Redone: ${done.summary}`);
}

/** "No other label changed", "12 other labels changed". */
export const changedText = (count) =>
  `${count ? counted(count, "other label") : "No other label"} changed`;

function announce() {
  const last = store.project.last_step;
  if (last?.id !== announced.step) {
    announced = null;
    return;
  }
  const { learning } = store.status;
  const look =
    !learning && last.changed > 0 && button("Show", `changed/${last.id}`, { kind: "quiet" });
  toast(announced.text, {
    detail: learning ? "Learning…" : changedText(last.changed),
    actions: [look, button("Undo", undo, { kind: "quiet" })],
  });
  if (!learning) announced = null;
}

on("change", () => announced && !store.status.learning && announce());

function whyNot(error) {
  if (error instanceof Outdated) return OUTDATED;
  if (error instanceof Unreachable) return "There was no answer, so this step may not be saved.";
  return `Not saved. ${sentence(error.message)}`;
}
