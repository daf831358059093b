// The images of one proposed move, to take all of them or only some.

import { h } from "../core/dom.js";
import { go } from "../core/router.js";
import { className, live } from "../core/store.js";
import { button, heading } from "../parts/controls.js";
import { label } from "../parts/decisions.js";
import { imageGrid } from "../parts/grid.js";
import { followMoves, moveText } from "../parts/moves.js";
import { deadEnd } from "../parts/states.js";

export async function moveView({ parts: [source, target], signal, memory }) {
  const moves = await followMoves(signal);
  const move = moves.value.find((one) => one.source === source && one.target === target);
  if (!move) return deadEnd("move", "crow no longer proposes this", "The labels have changed.");
  memory.chosen ??= new Set(move.images);
  const { selection, element } = await imageGrid(move.images, { signal, memory, home: source });
  const accept = async () => {
    if (selection.chosen.size && (await label([...selection.chosen], target)))
      go(`class/${target}`);
  };
  const top = () =>
    heading(
      moveText(move),
      "Deselect any that should stay.",
      button(`Move to “${className(target)}”`, accept, { glyph: "move", kind: "primary" }),
    );
  return h("div", live("div", top, signal), element);
}
