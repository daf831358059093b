// Pictures, with a stand-in for those whose files are gone.

import { address } from "../core/api.js";
import { h } from "../core/dom.js";
import { store } from "../core/store.js";
import { fileName } from "../core/words.js";
import { icon } from "./icons.js";

const broken = new Set(); // Addresses that have failed, which a redraw must not ask for again.

/** `kind` is "image" or, for the source's, "example". `size` is "small", "large" or "full". */
export function picture(id, { path = "", kind = "image", size = "small" } = {}) {
  const list = kind === "image" ? store.status.listings.at(-1) : store.status.example_list;
  const src = address(`pictures/${list}/${kind}/${id}/${size}`);
  if (broken.has(src) || (kind === "image" && !store.project.has_pictures)) return standIn(path);
  const onerror = ({ target }) => {
    broken.add(src);
    target.replaceWith(standIn(path));
  };
  return h("img.picture", {
    loading: size === "small" && "lazy",
    fetchpriority: size === "small" && "low", // A decision must not queue behind these.
    decoding: "async",
    draggable: "false",
    alt: path,
    src,
    onerror,
  });
}

/** Up to `count` pictures that stand for a class, preferably none of those in `except`. */
export function covers(entry, count, { except = [], exampleFirst = false } = {}) {
  const rank = (id) => Number(except.includes(id));
  const ids = entry.covers.toSorted((a, b) => rank(a) - rank(b));
  const withExample = entry.example !== null && (exampleFirst || !ids.length);
  const example = withExample ? [picture(entry.example, { kind: "example" })] : [];
  return [...example, ...ids.slice(0, count - example.length).map((id) => picture(id))];
}

const standIn = (path) => h("span.picture.missing", icon("picture"), h("span", fileName(path)));
