// Take a double click, or a key that is held or bounces, for one act.
//
// A step changes the screen at once, so its repeat would land on something that nobody has seen.

import { isTyping } from "./keys.js";

const REPEAT_MS = 350;
const SAME_PLACE_PIXELS = 6;
const MAY_REPEAT = /^(Arrow|Page|Tab|Shift|Control|Meta|Alt|Escape|Home|End|F\d)/;

/** Controls that only look around are marked `data-repeats`, and may be clicked quickly. */
export function ignoreRepeats() {
  let lastKey, lastClick, isSecondClick;

  function onKey(event) {
    const isRepeat = event.repeat || (event.key === lastKey?.key && isSoon(event, lastKey));
    const scrolls = event.key === " " && !controlOf(event.target);
    if (isRepeat && !MAY_REPEAT.test(event.key) && !scrolls && !isTyping(event)) drop(event);
    else lastKey = event;
  }

  function onClick(event) {
    if (!event.detail) return; // A key has pressed the control.
    const control = controlOf(event.target);
    if (control?.matches("label")) return; // The browser passes its click on to the input.
    const distance = lastClick && Math.hypot(event.x - lastClick.x, event.y - lastClick.y);
    const isRepeat = event.detail > 1 || (distance < SAME_PLACE_PIXELS && isSoon(event, lastClick));
    const mayRepeat = control === lastClick?.control && control?.closest("[data-repeats]");
    isSecondClick = isRepeat && control && !mayRepeat;
    if (isSecondClick) drop(event);
    else lastClick = { x: event.x, y: event.y, timeStamp: event.timeStamp, control };
  }

  addEventListener("keydown", onKey, true);
  addEventListener("click", onClick, true);
  addEventListener("dblclick", (event) => isSecondClick && drop(event), true);
}

const controlOf = (target) =>
  target.closest?.("a, button, label, label input, [role=option], .stage");

const isSoon = (event, last) => event.timeStamp - last.timeStamp < REPEAT_MS;

function drop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}
