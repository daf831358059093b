// Search by a description, or by example.

import { get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { go, show } from "../core/router.js";
import { store } from "../core/store.js";
import { counted } from "../core/words.js";
import { heading } from "../parts/controls.js";
import { imageGrid } from "../parts/grid.js";
import { picture } from "../parts/picture.js";
import { deadEnd, empty, failed, loading } from "../parts/states.js";

const EXAMPLES_SHOWN = 8;
const BY_EXAMPLE = "To search by example, select images in any class and choose Find similar.";
const NO_TEXT = "Searching by words needs a backbone that reads text, such as SigLIP or CLIP.";

export function searchView({ query, signal }) {
  return query.has("like")
    ? byExample(query.get("like"), signal)
    : byText(query.get("text"), signal);
}

function byExample(listed, signal) {
  const images = listed.split(",").map(Number);
  const lead = `The images most like ${images.length > 1 ? "these" : "this one"}, from every class.`;
  return [
    heading("Look-alikes", lead),
    h(
      "div.strip.query",
      images.slice(0, EXAMPLES_SHOWN).map((id) => picture(id)),
    ),
    results(post("similar", { images }), "Searching…", signal),
  ];
}

function byText(text, signal) {
  if (!store.project.reads_text)
    return deadEnd("search", "Search by example", `${BY_EXAMPLE} ${NO_TEXT}`);
  const waiting = "Searching… The first search also loads the text model.";
  return [
    heading("Search", "Find images across all the classes."),
    form(text),
    text
      ? results(get(`search?${new URLSearchParams({ text })}`), waiting, signal)
      : empty("search", "Describe what you are looking for", BY_EXAMPLE),
  ];
}

function form(text) {
  const input = h("input", {
    type: "search",
    value: text,
    placeholder: "a red carton",
    "aria-label": "Description",
    autofocus: !text,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    go(`search?${new URLSearchParams({ text: input.value.trim() })}`);
  };
  return h(
    "form.search",
    { role: "search", onsubmit },
    input,
    h("button.button.primary", "Search"),
  );
}

/** An element that shows the images of a search, once they have come. */
function results(search, waiting, signal) {
  const element = h("div", loading(waiting));
  search
    .then((ids) => found(ids, signal))
    .catch((error) => failed(error, show))
    .then((content) => fill(element, content));
  return element;
}

async function found(ids, signal) {
  if (!ids.length) return empty("search", "Nothing was found", "The project has no other image.");
  const grid = await imageGrid(ids, { signal });
  const advice = `The nearest ${counted(ids.length, "image")}, best first. Later ones may not fit at all.`;
  return [h("div.toolbar", h("span.soft", advice)), grid.element];
}
