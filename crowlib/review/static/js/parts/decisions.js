// The decisions that a user can make. Each resolves to the server's answer, or to null if
// nothing was stored, and tells the user which it was.

import { Outdated, Unreachable } from "../core/api.js";
import { ASIDE, className, send, store } from "../core/store.js";
import { counted, sentence } from "../core/words.js";
import { button } from "./controls.js";
import { pickClass } from "./picker.js";
import { dismissToast, toast } from "./toast.js";

const OUTDATED =
  "Not saved: the project was just changed in another tab or program. " +
  "This page now shows that. Look again, and repeat your step.";

/** `to` is a class's number, or a name that may be new. */
export function label(images, to) {
  const what = counted(images.length, "image");
  const name = typeof to === "string" ? to : className(to);
  const text = to === ASIDE ? `Set aside ${what}` : `Labelled ${what} as “${name}”`;
  return decide("label", { images, to }, text);
}

/** Ask which class the images are, in one of the modes of `pickClass`. */
export async function labelByPicking(images, mode = "any") {
  const what = counted(images.length, "image");
  const to = await pickClass(mode === "new" ? `New class for ${what}` : `Move ${what} to`, {
    mode,
  });
  return to === null ? null : label(images, to);
}

/** Confirm each image in the class that it is shown with. */
export function confirmShown(details) {
  const body = { images: details.map(({ id }) => id), shown: details.map((image) => image.label) };
  return decide("confirm", body, `Confirmed ${counted(details.length, "image")}`);
}

export const rename = (id, name) => decide("rename", { id, name }, `Named it “${name}”`);

export const merge = (first, second) =>
  decide("merge", { first, second }, `Merged “${className(second)}” into “${className(first)}”`);

export const keepApart = (first, second) => decide("apart", { first, second }, "Kept them apart");

export const split = (id) => decide("split", { id }, `Split “${className(id)}” in two`);

export const drawSample = (size) => decide("draw", { size });

export const undoStep = ({ id, summary }) => decide("undo-step", { id }, `Undone: ${summary}`);

export async function undo() {
  if (!store.project.last_step && !store.saving) return toast("There is nothing to undo.");
  const done = await decide("undo", {});
  if (done) toast(`Undone: ${done.summary}`, { action: button("Redo", redo, { kind: "quiet" }) });
  return done;
}

export async function redo() {
  if (!store.project.next_step && !store.saving) return toast("There is nothing to redo.");
  const done = await decide("redo", {});
  if (done) toast(`Redone: ${done.summary}`);
  return done;
}

async function decide(path, body, announcement) {
  try {
    const done = await send(path, body);
    if (announcement) toast(announcement, { action: button("Undo", undo, { kind: "quiet" }) });
    else dismissToast();
    return done;
  } catch (error) {
    toast(whyNot(error), { problem: true });
    return null;
  }
}

function whyNot(error) {
  if (error instanceof Outdated) return OUTDATED;
  if (error instanceof Unreachable) return "There was no answer, so this step may not be saved.";
  return `Not saved. ${sentence(error.message)}`;
}
