// One image at full size, with its file name, its class and its look-alikes.

import { describeImages, post } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { ASIDE, className, on } from "../core/store.js";
import { fileName, number, percent, sentence } from "../core/words.js";
import { button, iconButton } from "./controls.js";
import { confirmShown, label, labelByPicking, undo } from "./decisions.js";
import { makeDialog } from "./dialog.js";
import { picture } from "./picture.js";

const LOOK_ALIKES = 9;

/** Open the image at `place` in `ids`. The arrow keys move along them. */
export function openLightbox(ids, place, { canDecide = true } = {}) {
  if (document.querySelector("dialog.lightbox[open]")) return;
  const { dialog, signal } = makeDialog("lightbox", "Image");
  const stage = h("div.stage", { onclick: () => stage.classList.toggle("zoomed") });
  const [position, facts, alike] = [h("span.soft"), h("div"), h("div.alike")];
  let shown, image;

  async function show(id) {
    [shown, image] = [id, null];
    stage.classList.remove("zoomed");
    fill(stage, picture(id, { size: "full" }));
    fill(
      position,
      id === ids[place] ? `${number(place + 1)} of ${number(ids.length)}` : "A look-alike",
    );
    await showFacts();
    const others = await lookAlikes(id).catch(() => []);
    if (id === shown)
      fill(
        alike,
        others.map((other) => lookAlike(other, show)),
      );
  }

  async function showFacts() {
    try {
      const [found] = await describeImages([shown]);
      if (found.id === shown) refill(facts, describe((image = found)), canDecide && buttons());
    } catch (error) {
      fill(facts, h("p", sentence(error.message)));
    }
  }

  const step = (by) => () => show(ids[(place = (place + by + ids.length) % ids.length)]);
  const decisions = {
    c: () => image && confirmShown([image]),
    m: () => labelByPicking([shown]),
    x: () => label([shown], ASIDE),
    z: undo,
  };
  const buttons = () =>
    h(
      "div.buttons",
      button("Confirm", decisions.c, { key: "C", kind: "primary", disabled: image.confirmed }),
      button("Move to…", decisions.m, { key: "M" }),
      button("Set aside", decisions.x, { key: "X" }),
      button("Find similar", `search?like=${shown}`),
    );

  const header = h(
    "header",
    iconButton("back", "Previous image", step(-1)),
    iconButton("next", "Next image", step(1)),
    position,
    iconButton("close", "Close", () => dialog.close()),
  );
  const side = h("aside", { tabindex: -1, autofocus: true }, facts, h("h3", "Look-alikes"), alike);
  const keys = { ArrowLeft: step(-1), ArrowRight: step(1), ...(canDecide && decisions) };
  bindKeys(keys, signal, dialog);
  on("change", showFacts, signal);
  fill(dialog, stage, header, side).showModal();
  show(ids[place]);
}

async function lookAlikes(id) {
  return describeImages((await post("similar", { images: [id] })).slice(0, LOOK_ALIKES));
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
