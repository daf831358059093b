// Write the labelled images out, as `crow export` does.

import { get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { live, realClasses, store, unnamedClasses } from "../core/store.js";
import { counted, number, sentence } from "../core/words.js";
import { button, heading, note } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { missingNote } from "../parts/work.js";

const FORMATS = {
  folders: ["Class folders", "A folder for each class"],
  csv: ["CSV list", "Paths and labels; copies nothing"],
  huggingface: ["Hugging Face", "An imagefolder data set"],
  ultralytics: ["Ultralytics", "For YOLO classification"],
  fiftyone: ["FiftyOne", "A classification data set"],
  "label-studio": ["Label Studio", "Tasks, with these labels"],
  onnx: ["ONNX model", "Labels new images, without crow"],
};

export async function exportView({ signal }) {
  const total = (key) => realClasses().reduce((sum, entry) => sum + entry[key], 0);
  const { formats, last } = await get("export");
  const format = last.format ?? (store.project.has_pictures ? "folders" : "csv");
  const result = h("div", { role: "status" });
  const submit = h("button.button.primary", icon("export"), "Export");

  async function run(chosen) {
    submit.disabled = true;
    fill(result, h("p.working", h("span.spinner"), "Exporting…"));
    try {
      const done = await post("export", chosen);
      if (done.sides) form.querySelector("[name=redraw]").checked = false;
      fill(
        result,
        done.question ? question(done.question, chosen) : (done.sides ? report : model)(done),
      );
    } catch (error) {
      fill(result, note(h("strong", "The export did not finish: "), error.message));
    }
    submit.disabled = false;
    result.scrollIntoView({ block: "nearest" });
  }

  const question = (text, chosen) =>
    note(
      h("p", h("strong", "Nothing has been changed yet. "), sentence(text)),
      h(
        "div.buttons",
        button("Remove them and export", () => run({ ...chosen, may_remove: true })),
        button("Cancel", () => fill(result)),
      ),
    );
  const onsubmit = (event) => {
    event.preventDefault();
    run(options(event.target));
  };
  const confirmed = live(
    "span",
    () => `Only the ${number(total("confirmed"))} that I confirmed`,
    signal,
  );
  const form = h(
    "form.panel",
    { onsubmit, oninput: () => submit.disabled || fill(result) },
    h(
      "fieldset",
      h("legend", "Format"),
      h(
        "div.formats",
        formats.map((value) => formatChoice(value, format)),
      ),
    ),
    field("Folder, on the machine where crow runs", {
      name: "out",
      value: last.out,
      required: true,
    }),
    field("Split into train, val and test (optional)", {
      name: "split",
      value: last.split,
      placeholder: "80/10/10",
    }),
    store.project.columns.length > 0 && groupChoice(last.split_by),
    tickBox("redraw", "Draw the split anew; training images may become test images", false),
    tickBox("confirmed", confirmed, last.confirmed),
    tickBox("link", "Links in place of copies", last.link),
    h("div.buttons", submit),
    result,
  );
  const lead = () =>
    `${counted(total("images"), "image")} with a label. Your own files are never moved or changed.`;
  return h(
    "div.narrow",
    live("div", () => [heading("Export", lead()), unnamedNote()], signal),
    form,
    live("div.after", missingNote, signal),
  );
}

const field = (text, attributes) =>
  h("label.field", h("span", text), h("input", { spellcheck: "false", ...attributes }));

function groupChoice(chosen) {
  const option = (value) => h("option", { value, selected: value === chosen }, value || "Nothing");
  const choices = h("select", { name: "split_by" }, ["", ...store.project.columns].map(option));
  return h("label.field", h("span", "Keep on one side the images that share"), choices);
}

const tickBox = (name, text, checked) =>
  h("label.tickbox", h("input", { type: "checkbox", name, checked }), text);

function formatChoice(value, chosen) {
  const [title, text] = FORMATS[value] ?? [value, ""];
  const input = h("input", { type: "radio", name: "format", value, checked: value === chosen });
  return h("label.format", input, h("span", h("strong", title), h("small", text)));
}

function unnamedNote() {
  const unnamed = unnamedClasses();
  if (!unnamed.length) return null;
  const count = h("strong", `${counted(unnamed.length, "class")} without a name `);
  return note(count, `will be exported by number, as in ${unnamed[0].name}.`);
}

function options(form) {
  const { out, format, ...others } = Object.fromEntries(new FormData(form));
  // A model takes none of the other options, and is one file.
  const isModel = format === "onnx";
  const {
    split = "",
    split_by: column,
    redraw,
    confirmed,
    link,
  } = /** @type {any} */ (isModel ? {} : others);
  return {
    out: isModel
      ? String(out)
          .trim()
          .replace(/(\.onnx|\/+)?$/i, ".onnx")
      : out,
    format,
    split: split.trim() || null,
    split_by: (split.trim() && column) || null,
    redraw: Boolean(redraw),
    confirmed: Boolean(confirmed),
    link: Boolean(link),
  };
}

function model({ out, classes, input }) {
  const title = h("strong", `Wrote a model of ${counted(classes, "class")}`);
  return h("div.note.good", icon("spot"), h("div", title, ` to ${out}. Its input is “${input}”.`));
}

function report(done) {
  const { out, images, classes, sides, confirmed, lacking, set_aside: aside, missing } = done;
  const split = Object.entries(sides).map(
    ([side, count]) => `${number(count)} ${side} (${number(confirmed[side])} confirmed)`,
  );
  const guessed = Object.keys(sides).some((s) => s !== "train" && sides[s] > confirmed[s]);
  const text = [
    h("strong", `Exported ${counted(images, "image")} of ${counted(classes, "class")}`),
    ` to ${out}.`,
    split.length > 0 && ` Split: ${split.join(", ")}.`,
    guessed && " The other labels are guesses, and a score on those only measures agreement.",
    ...Object.entries(lacking).map(
      ([side, n]) => ` No image in ${side} for ${counted(n, "class")}.`,
    ),
    aside > 0 && ` Left out ${number(aside)} set aside.`,
    done.tied > 0 && ` Left out ${number(done.tied)} with a copy on another side.`,
    done.pending > 0 && ` ${counted(done.pending, "image")} had yet to be encoded.`,
    missing > 0 && ` Could not find ${counted(missing, "file")}.`,
  ];
  return h("div.note.good", icon("spot"), h("div", text));
}
