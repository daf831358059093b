// What a view shows when it is loading, has nothing to show, or has failed.

import { h } from "../core/dom.js";
import { sentence } from "../core/words.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

export const loading = (text = "Loading…") =>
  h("div.state", { role: "status" }, h("span.spinner"), h("p", text));

export const empty = (glyph, title, text, ...buttons) =>
  h("div.state", icon(glyph), h("h2", title), h("p", text), h("div.buttons", buttons));

/** An empty state whose only way on is back to the first screen. */
export const deadEnd = (glyph, title, text) => empty(glyph, title, text, button("All classes", ""));

export function failed(error, retry) {
  const again = button("Try again", retry, { kind: "primary" });
  return empty("warning", "This could not be loaded", sentence(error.message), again);
}

export const notFound = () =>
  deadEnd("search", "There is no such page", "The link may be out of date.");

export function allConfirmed() {
  const onward = button("Export", "export", { kind: "primary" });
  return empty("spot", "Every image is confirmed", "There is nothing left to ask.", onward);
}
