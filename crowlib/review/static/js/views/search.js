// Search by a description, or by example.

import { get, post, Refusal } from "../core/api.js";
import { h } from "../core/dom.js";
import { go } from "../core/router.js";
import { store } from "../core/store.js";
import { counted, sentence } from "../core/words.js";
import { heading } from "../parts/controls.js";
import { imageGrid } from "../parts/grid.js";
import { deadEnd, empty } from "../parts/states.js";

const BY_EXAMPLE = "To search by example, select images in any class and choose Find similar.";
const NO_TEXT = "Searching by words needs a backbone that reads text, such as SigLIP or CLIP.";

export function searchView({ query, signal, memory }) {
  return query.has("like")
    ? byExample(query.get("like").split(",").map(Number), { signal, memory })
    : byText(query.get("text"), { signal, memory });
}

/** The images that it started from come first, so that they can be labelled with the rest. */
async function byExample(images, view) {
  view.memory.ids ??= [...new Set([...images, ...(await post("similar", { images }))])];
  const start = new Set(images);
  const remark = (id) => start.has(id) && "searched for";
  const lead = `${images.length > 1 ? "These images" : "This image"}, and those most alike from every class.`;
  return [heading("Look-alikes", lead), await found(view.memory.ids, { ...view, remark })];
}

async function byText(text, view) {
  if (!store.project.reads_text)
    return deadEnd("search", "Search by example", `${BY_EXAMPLE} ${NO_TEXT}`);
  const results = text
    ? await matches(text, view)
    : empty("search", "Describe what you are looking for", BY_EXAMPLE);
  return [
    heading(
      "Search",
      "Find images across all the classes. The first search also loads the text model.",
    ),
    form(text),
    results,
  ];
}

/** Words that the backbone cannot read leave the form in place, for another try. */
async function matches(text, view) {
  try {
    view.memory.ids ??= await get(`search?${new URLSearchParams({ text })}`);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return empty("warning", "This could not be searched for", sentence(error.message));
  }
  return found(view.memory.ids, view);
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

async function found(ids, options) {
  if (!ids.length) return empty("search", "Nothing was found", "The project has no other image.");
  const grid = await imageGrid(ids, options);
  const advice = `The nearest ${counted(ids.length, "image")}, best first. Later ones may not fit at all.`;
  return [h("div.toolbar", h("span.soft", advice)), grid.element];
}
