// Write the labelled images out, as `crow export` does.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { realClasses, store, unnamedClasses } from "../core/store.js";
import { counted, number } from "../core/words.js";
import { heading, note } from "../parts/controls.js";
import { icon } from "../parts/icons.js";

const FORMATS = {
  folders: ["Class folders", "A folder for each class"],
  csv: ["CSV list", "Paths and labels; copies nothing"],
  huggingface: ["Hugging Face", "An imagefolder data set"],
  ultralytics: ["Ultralytics", "For YOLO classification"],
  fiftyone: ["FiftyOne", "A classification data set"],
  "label-studio": ["Label Studio", "Tasks, with these labels"],
};

export function exportView() {
  const total = (key) => realClasses().reduce((sum, entry) => sum + entry[key], 0);
  const { formats, out } = store.project.export;
  const result = h("div", { role: "status" });
  const submit = h("button.button.primary", icon("export"), "Export");

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    fill(result, h("p.working", h("span.spinner"), "Exporting…"));
    try {
      fill(result, report(await post("export", options(event.target))));
    } catch (error) {
      fill(result, note(h("strong", "The export did not finish: "), error.message));
    }
    submit.disabled = false;
    result.scrollIntoView({ block: "nearest" });
  }

  const form = h(
    "form.panel",
    { onsubmit },
    h("fieldset", h("legend", "Format"), h("div.formats", formats.map(formatChoice))),
    field("Folder, on the machine where crow runs", { name: "out", value: out, required: true }),
    field("Split into train, val and test (optional)", { name: "split", placeholder: "80/10/10" }),
    tickBox("confirmed", `Only the ${number(total("confirmed"))} that I confirmed`),
    tickBox("link", "Links in place of copies"),
    h("div.buttons", submit),
    result,
  );
  const lead = `${counted(total("images"), "image")} with a label. Your own files are never moved or changed.`;
  return h("div.narrow", heading("Export", lead), unnamedNote(), form);
}

const field = (text, attributes) =>
  h("label.field", h("span", text), h("input", { spellcheck: "false", ...attributes }));

const tickBox = (name, text) => h("label.tickbox", h("input", { type: "checkbox", name }), text);

function formatChoice(value) {
  const [title, text] = FORMATS[value] ?? [value, ""];
  const checked = value === (store.project.has_pictures ? "folders" : "csv");
  const input = h("input", { type: "radio", name: "format", value, checked });
  return h("label.format", input, h("span", h("strong", title), h("small", text)));
}

function unnamedNote() {
  const unnamed = unnamedClasses();
  if (!unnamed.length) return null;
  const count = h("strong", `${counted(unnamed.length, "class")} without a name `);
  return note(count, `will be exported by number, as in ${unnamed[0].name}.`);
}

function options(form) {
  const { out, format, split, confirmed, link } = Object.fromEntries(new FormData(form));
  return {
    out,
    format,
    split: split.trim() || null,
    confirmed: Boolean(confirmed),
    link: Boolean(link),
  };
}

function report({ out, images, classes, sides, set_aside: aside, missing }) {
  const split = Object.entries(sides).map(([side, count]) => `${number(count)} ${side}`);
  const text = [
    h("strong", `Exported ${counted(images, "image")} of ${counted(classes, "class")}`),
    ` to ${out}.`,
    split.length > 0 && ` Split: ${split.join(", ")}.`,
    aside > 0 && ` Left out ${number(aside)} set aside.`,
    missing > 0 && ` Could not find ${counted(missing, "file")}.`,
  ];
  return h("div.note.good", icon("spot"), h("div", text));
}
