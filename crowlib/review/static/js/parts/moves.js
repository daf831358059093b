// Moves of many images that crow would like to make, but leaves to the user.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { className, follow, live, redraw } from "../core/store.js";
import { counted } from "../core/words.js";
import { button } from "./controls.js";
import { label } from "./decisions.js";
import { picture } from "./picture.js";
import { remember } from "./steps.js";

const PICTURES = 6;

const dismissed = new Set(); // Until the page is reloaded.
const keyOf = ({ source, target }) => `${source} ${target}`;

function dismiss(move) {
  dismissed.add(keyOf(move));
  remember("not now", () => {
    dismissed.delete(keyOf(move));
    redraw();
  });
  redraw();
}

/** Follow the proposals. There are none while crow is learning, as they would be stale. */
export const followMoves = (signal) =>
  follow(({ status }) => (status.learning ? [] : get("moves")), signal);

export const acceptMove = ({ images, target }) => label(images, target, { asked: true });

export const moveText = ({ source, target, images }) =>
  `${counted(images.length, "image")} of “${className(source)}” ` +
  `${images.length > 1 ? "look" : "looks"} like “${className(target)}”`;

/** A bar, over the page, with the largest proposal that `concerns` the view. */
export async function proposalBar(signal, concerns = (_move) => true) {
  const moves = await followMoves(signal);
  const draw = () => {
    const move = moves.value.find((one) => concerns(one) && !dismissed.has(keyOf(one)));
    if (!move) return null;
    return [
      h(
        "span.strip",
        move.images.slice(0, PICTURES).map((id) => picture(id)),
      ),
      h("p", moveText(move)),
      button("Not now", () => dismiss(move), { kind: "quiet" }),
      button("Look", `move/${move.source}/${move.target}`),
      button("Move them", () => acceptMove(move), { glyph: "move", kind: "primary" }),
    ];
  };
  return live("aside.proposal", draw, signal);
}
