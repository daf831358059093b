// One brief message at a time, over the page so that nothing shifts.

import { h, patch } from "../core/dom.js";
import { frontDialog } from "../core/keys.js";
import { iconButton } from "./controls.js";

const SHOWN_MS = 5000;
const element = h("div.toast", { popover: "manual", role: "status" });
let timer;

/** A problem stays until it is dismissed, or another message replaces it. */
export function toast(text, { detail = null, actions = [], problem = false } = {}) {
  clearTimeout(timer);
  const parent = frontDialog() ?? document.body; // All outside a dialog is inert.
  if (element.parentNode !== parent) parent.append(element);
  element.classList.toggle("problem", problem);
  element.togglePopover(true);
  const words = h("span", text, detail && h("small.soft", detail));
  patch(element, words, actions, iconButton("close", "Dismiss", dismissToast));
  if (!problem) timer = setTimeout(dismissToast, SHOWN_MS);
}

export function dismissToast() {
  clearTimeout(timer);
  element.remove();
}
