// The decisions that a user can make. Each resolves to the server's answer, or to null.

import { ASIDE, className } from "../core/store.js";
import { counted } from "../core/words.js";
import { pickClass } from "./picker.js";
import { takeStep } from "./steps.js";

/**
 * `to` is a class's number, or a name that may be new. `asked` is for images that crow
 * chose, and `audit` for those of a spot check.
 */
export function label(images, to, { audit = false, asked = false } = {}) {
  const what = counted(images.length, "image");
  const name = typeof to === "string" ? to : className(to);
  const text = to === ASIDE ? `Set aside ${what}` : `Labelled ${what} as “${name}”`;
  return takeStep("label", { images, to, audit, asked }, text);
}

/** Ask which class the images are, in one of the modes of `pickClass`. */
export async function labelByPicking(images, mode = "any") {
  const what = counted(images.length, "image");
  const title = mode === "new" ? `New class for ${what}` : `Move ${what} to`;
  const to = await pickClass(() => ({ title }), { mode });
  return to === null ? null : label(images, to);
}

/** Confirm each image in the class that it is shown with. */
export function confirmShown(details) {
  const body = { images: details.map(({ id }) => id), shown: details.map((image) => image.label) };
  return takeStep("confirm", body, `Confirmed ${counted(details.length, "image")}`);
}

export const putBack = (images) =>
  takeStep("put-back", { images }, `Put back ${counted(images.length, "image")}`);

export const rename = (id, name) => takeStep("rename", { id, name }, `Named it “${name}”`);

export const merge = (first, second) =>
  takeStep("merge", { first, second }, `Merged “${className(second)}” into “${className(first)}”`);

export const keepApart = (first, second) => takeStep("apart", { first, second }, "Kept them apart");

export const split = (id) => takeStep("split", { id }, `Split “${className(id)}” in two`);

export const swap = (first, second) => takeStep("swap", { first, second }, "Swapped the halves");

export const drawSample = (size) => takeStep("draw", { size });
