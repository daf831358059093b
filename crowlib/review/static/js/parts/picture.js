// Pictures, with a stand-in for those whose files are gone.

import { address } from "../core/api.js";
import { h } from "../core/dom.js";
import { store } from "../core/store.js";
import { fileName } from "../core/words.js";
import { icon } from "./icons.js";

/** `kind` is "image" or, for the source's, "example". `size` is "small", "large" or "full". */
export function picture(id, { path = "", kind = "image", size = "small" } = {}) {
  if (kind === "image" && !store.project.has_pictures) return standIn(path);
  const image = h("img.picture", {
    loading: size === "small" && "lazy",
    fetchpriority: size === "small" && "low", // A decision must not queue behind these.
    decoding: "async",
    draggable: "false",
    alt: path,
    src: address(`pictures/${store.status.image_list}/${kind}/${id}/${size}`),
    onerror: () => image.replaceWith(standIn(path)),
  });
  return image;
}

/** Up to `count` pictures that stand for a class, preferably none of those in `except`. */
export function covers(entry, count, { except = [], exampleFirst = false } = {}) {
  const ids = entry.covers.toSorted((a, b) => except.includes(a) - except.includes(b));
  const withExample = entry.example !== null && (exampleFirst || !ids.length);
  const example = withExample ? [picture(entry.example, { kind: "example" })] : [];
  return [...example, ...ids.slice(0, count - example.length).map((id) => picture(id))];
}

const standIn = (path) => h("span.picture.missing", icon("picture"), h("span", fileName(path)));
