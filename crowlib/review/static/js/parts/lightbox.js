// One image at full size, with its file name, its class and its look-alikes.

import { describeImages, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { ASIDE, className, follow, live, redraw } from "../core/store.js";
import { fileName, number, percent, sentence } from "../core/words.js";
import { button, iconButton } from "./controls.js";
import { confirmShown, label, labelByPicking, putBack } from "./decisions.js";
import { makeDialog } from "./dialog.js";
import { picture } from "./picture.js";
import { redo, undo } from "./steps.js";
import { toast } from "./toast.js";

const LOOK_ALIKES = 9;

/** Open the image at `place` in `ids`. The arrow keys move along them. */
export async function openLightbox(ids, place, { canDecide = true } = {}) {
  if (document.querySelector("dialog.lightbox")) return;
  const { dialog, signal } = makeDialog("lightbox", "Image");
  const stage = h("div.stage", {
    "data-repeats": true,
    onclick: () => stage.classList.toggle("zoomed"),
  });
  const position = h("span.soft");
  let [shown, alike] = [undefined, []];
  const details = await follow(
    () => describeImages(shown === undefined ? [] : [shown, ...alike]),
    signal,
  );
  const image = () => details.value.find(({ id }) => id === shown);

  async function show(id) {
    [shown, alike] = [id, []];
    stage.classList.remove("zoomed");
    fill(stage, picture(id, { size: "full" }));
    fill(
      position,
      id === ids[place] ? `${number(place + 1)} of ${number(ids.length)}` : "A look-alike",
    );
    try {
      const found = await post("similar", { images: [id] }).catch(() => []);
      if (id !== shown) return;
      alike = found.slice(0, LOOK_ALIKES);
      await details.reload();
      redraw();
    } catch (error) {
      toast(sentence(error.message), { problem: true });
    }
  }

  const step = (by) => () => {
    place = (place + by + ids.length) % ids.length;
    show(ids[place]);
  };
  const decisions = {
    c: () => image() && confirmShown([image()]),
    m: () => labelByPicking([shown]),
    x: () => label([shown], ASIDE),
    p: () => image()?.label === ASIDE && putBack([shown]),
    z: undo,
    "Shift+z": redo,
  };
  const buttons = ({ confirmed, label: now }) =>
    h(
      "div.buttons",
      button("Confirm", decisions.c, { key: "C", kind: "primary", disabled: confirmed }),
      button("Move to…", decisions.m, { key: "M" }),
      now === ASIDE
        ? button("Put back", decisions.p, { key: "P" })
        : button("Set aside", decisions.x, { key: "X" }),
      button("Find similar", `search?like=${shown}`),
    );
  const facts = () => {
    const [first, ...others] = details.value;
    if (!first) return null;
    const shots = others.map((other) => lookAlike(other, show));
    return [
      describe(first),
      canDecide && buttons(first),
      h("h3", "Look-alikes"),
      h("div.alike", shots),
    ];
  };

  const header = h(
    "header",
    { "data-repeats": true },
    iconButton("back", "Previous image", step(-1)),
    iconButton("next", "Next image", step(1)),
    position,
    iconButton("close", "Close", () => dialog.close()),
  );
  const side = h("aside", { tabindex: -1, autofocus: true }, live("div", facts, signal));
  const keys = { ArrowLeft: step(-1), ArrowRight: step(1), ...(canDecide && decisions) };
  bindKeys(keys, signal, dialog);
  fill(dialog, stage, header, side).showModal();
  show(ids[place]);
}

function lookAlike(image, show) {
  const { id, path } = image;
  const attributes = { type: "button", title: path, onclick: () => show(id) };
  return h(
    "button.shot",
    attributes,
    picture(id, { path }),
    h("span.name", className(image.label)),
  );
}

function describe({ path, label: id, confirmed, confidence, duplicate_of: original }) {
  const rows = [
    ["Class", h("a", { href: `#/class/${id}` }, className(id))],
    ["Label", confirmed ? "Confirmed by you" : `crow is ${percent(confidence)} sure`],
    path !== fileName(path) && ["Path", path],
    original && ["Copy of", original],
  ].filter(Boolean);
  return [
    h("h2", fileName(path)),
    h(
      "dl",
      rows.map(([term, value]) => [h("dt", term), h("dd", value)]),
    ),
  ];
}
