// The other images whose labels one step changed.

import { get } from "../core/api.js";
import { follow, live } from "../core/store.js";
import { capitalised } from "../core/words.js";
import { heading } from "../parts/controls.js";
import { imageGrid } from "../parts/grid.js";
import { changedText } from "../parts/steps.js";

export async function changedView({ parts: [step], signal, memory }) {
  const outcome = await follow(() => get(`history/${step}`), signal);
  const { summary, images, was } = outcome.value;
  const before = new Map(images.map((id, place) => [id, was[place] ?? "Set aside"]));
  const remark = (id) => `was ${before.get(id)}`;
  const { element } = await imageGrid(images, { signal, memory, remark });
  const lead = () => (outcome.error ? "This step has been undone." : `${capitalised(summary)}.`);
  return [live("div", () => heading(changedText(images.length), lead()), signal), element];
}
