// Buttons, links and tags, in the app's few styles.

import { h } from "../core/dom.js";
import { icon } from "./icons.js";

/**
 * A button, or a link that looks like one if `action` is a path within the app.
 * `key` only shows the shortcut; `kind` is "primary" or "quiet".
 */
export function button(label, action, options = {}) {
  const { glyph, key, kind = "plain", ...attributes } = options;
  const content = [glyph && icon(glyph), h("span", label), key && keyCap(key)];
  const shared = { "aria-keyshortcuts": key, ...attributes };
  return typeof action === "string"
    ? h(`a.button.${kind}`, { href: `#/${action}`, ...shared }, content)
    : h(`button.button.${kind}`, { type: "button", onclick: () => action(), ...shared }, content);
}

export function iconButton(glyph, label, action) {
  const attributes = { type: "button", title: label, "aria-label": label, onclick: () => action() };
  return h("button.button.quiet.square", attributes, icon(glyph));
}

export const keyCap = (key) => h("kbd", { "aria-hidden": "true" }, key);

/** A list of texts to choose from. */
export function select(label, options, chosen, onChange) {
  const choices = options.map((text) => h("option", { selected: text === chosen }, text));
  const onchange = ({ target }) => onChange(target.value);
  return h("select", { "aria-label": label, onchange }, choices);
}

/** Marks a class that is not one of the source's. */
export function classTag({ id, novel, named }) {
  if (!novel || !id) return null;
  return named ? h("span.tag", "New") : h("span.tag.unnamed", "Needs a name");
}

/** A bar of coloured parts. `parts` maps each part's style to its size. */
export function meter(parts) {
  const segments = Object.entries(parts).map(([kind, size]) => {
    const segment = size > 0 && h(`span.${kind}`);
    if (segment) segment.style.flexGrow = size;
    return segment;
  });
  return h("div.meter", { "aria-hidden": "true" }, segments);
}

export const note = (...content) =>
  h("div.note", { role: "note" }, icon("warning"), h("div", content));

/** The title of a view, a line under it, and its buttons. */
export const heading = (title, lead, ...buttons) =>
  h("div.heading", h("div", h("h1", title), h("p.soft", lead)), h("div.buttons", buttons));
