// One brief message at a time, over the page so that nothing shifts.

import { fill, h } from "../core/dom.js";
import { frontDialog } from "../core/keys.js";
import { iconButton } from "./controls.js";

const SHOWN_MS = 5000;
const element = h("div.toast", { popover: "manual", role: "status" });
let timer;

/** A problem stays until it is dismissed, or another message replaces it. */
export function toast(text, { action, problem = false } = {}) {
  dismissToast();
  (frontDialog() ?? document.body).append(element); // All outside a dialog is inert.
  element.classList.toggle("problem", problem);
  element.showPopover();
  fill(element, h("span", text), action, iconButton("close", "Dismiss", dismissToast));
  if (!problem) timer = setTimeout(dismissToast, SHOWN_MS);
}

export function dismissToast() {
  clearTimeout(timer);
  element.remove();
}
