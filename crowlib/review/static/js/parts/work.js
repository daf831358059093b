// The encoding that goes on beside a review: how far it is, and starting more.

import { post } from "../core/api.js";
import { fill, h, patch } from "../core/dom.js";
import { on, store } from "../core/store.js";
import { counted, number, sentence } from "../core/words.js";
import { button, meter, note } from "./controls.js";
import { makeDialog } from "./dialog.js";
import { toast } from "./toast.js";

/** It floats over a corner of the page, so that its coming and going moves nothing. */
export function workState() {
  const element = h("div.work", { role: "timer" });
  let told = store.status.work?.outcome && !store.status.work.failed ? store.status.work.number : 0;
  const show = () => {
    const { work, missing } = store.status;
    if (work?.outcome && work.number > told) {
      told = work.number;
      toast(sentence(work.outcome), { problem: work.failed });
    }
    const advice = "To go on, run the same crow discover command.";
    const stalled = missing > 0 && `${counted(missing, "image")} still missing. ${advice}`;
    patch(element, isWorking() ? running(work) : stalled);
  };
  on("status", show);
  show();
  return element;
}

export const isWorking = () => store.status.work?.outcome === null;

function running({ what, done, total, seconds_left: seconds }) {
  const parts = [what, total > 0 && `${number(done)} of ${number(total)}`, timeLeft(seconds)];
  return [parts.filter(Boolean).join(" · "), meter({ confirmed: done, rest: total - done })];
}

function timeLeft(seconds) {
  if (seconds === null) return null;
  const minutes = Math.max(Math.round(seconds / 60), 1);
  const hours = Math.round(minutes / 60);
  return `about ${minutes < 100 ? counted(minutes, "minute") : counted(hours, "hour")} left`;
}

/** For a view whose result would be taken for the whole. */
export function missingNote() {
  const { missing } = store.project.status;
  const title = h("strong", `${counted(missing, "image")} still missing, `);
  return missing > 0 && note(title, "which crow has yet to encode. This leaves them out.");
}

export function askFolder() {
  const { dialog } = makeDialog("add", "Add images");
  const input = h("input", { required: true, spellcheck: "false", autofocus: true });
  const problem = h("div", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await post("add", { folder: input.value });
      dialog.close();
      toast(isWorking() ? "They come next." : "You can go on while they are encoded.");
    } catch (error) {
      fill(problem, note(sentence(error.message)));
    }
  }
  const form = h(
    "form.panel",
    { onsubmit },
    h("label.field", h("span", "A folder or CSV list, on the machine where crow runs"), input),
    problem,
    h(
      "div.buttons",
      h("button.button.primary", "Add"),
      button("Cancel", () => dialog.close()),
    ),
  );
  fill(dialog, form).showModal();
}
