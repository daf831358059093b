// Choose tiles of a grid by click, shift-click, drag and keyboard.

import { bindArrows } from "../core/keys.js";

const DRAG_PIXELS = 8;
const SCROLL_EDGE = 90;
const SCROLL_STEP = 24;

/** The chosen images. Gestures that take many at once pass over those that `skips`. */
export class Selection extends EventTarget {
  chosen = new Set();

  constructor(ids, skips) {
    super();
    this.ids = ids;
    this.skips = skips;
  }

  set(ids) {
    this.chosen = new Set(ids);
    this.dispatchEvent(new Event("change"));
  }

  toggle(place) {
    const id = this.ids[place];
    this.set(this.chosen.delete(id) ? this.chosen : this.chosen.add(id));
  }

  /** Choose the images at these places, along with those of `base`. */
  extend(places, base = this.chosen) {
    this.set([...base, ...places.map((place) => this.ids[place]).filter((id) => !this.skips(id))]);
  }

  all() {
    this.extend([...this.ids.keys()]);
  }

  clear() {
    this.set([]);
  }
}

/** Wire a grid, whose children are its tiles, to a selection. `open` gets a tile's place. */
export function attachGestures(grid, selection, open, signal) {
  const placeOf = (target) => [...grid.children].indexOf(target?.closest(".tile"));
  const columns = () => getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  let anchor = 0;
  let dragged = false;

  function onClick({ target, shiftKey }) {
    const place = placeOf(target);
    if (place < 0 || dragged) return;
    if (target.closest(".enlarge")) return open(place);
    if (shiftKey) selection.extend(between(anchor, place));
    else selection.toggle(place);
    anchor = place;
  }

  /** One tile is in the page's tab order, and the arrow keys reach the rest. */
  function onFocus({ target }) {
    if (placeOf(target) < 0) return;
    grid.querySelector('[tabindex="0"]').tabIndex = -1;
    target.closest(".tile").tabIndex = 0;
  }

  function onKey(event) {
    const place = placeOf(event.target);
    if (place < 0 || event.altKey) return;
    anchor = place;
    if (event.key === " ") selection.toggle(place);
    else if (event.key === "Enter") open(place);
    else return;
    event.preventDefault();
  }

  /** A finger's drag scrolls the page instead. */
  function onPress(down) {
    const [start, base] = [placeOf(down.target), selection.chosen];
    dragged = false;
    if (start < 0 || down.button || down.pointerType === "touch") return;
    whileHeld(({ clientX: x, clientY: y }) => {
      dragged ||= Math.hypot(x - down.clientX, y - down.clientY) > DRAG_PIXELS;
      if (!dragged) return;
      if (y > innerHeight - SCROLL_EDGE) scrollBy(0, SCROLL_STEP);
      if (y < SCROLL_EDGE) scrollBy(0, -SCROLL_STEP);
      const end = placeOf(document.elementFromPoint(x, y));
      if (end < 0) return;
      const block = rectangle(start, end, columns()).filter(
        (place) => place < grid.children.length,
      );
      selection.extend(block, base);
    });
  }

  bindArrows(
    ".tile",
    signal,
    (from, to, { shiftKey }) => shiftKey && selection.extend(between(from, to)),
  );
  grid.addEventListener("click", onClick);
  grid.addEventListener("dblclick", ({ target }) => placeOf(target) >= 0 && open(placeOf(target)));
  grid.addEventListener("focusin", onFocus);
  grid.addEventListener("keydown", onKey);
  grid.addEventListener("pointerdown", onPress);
}

function whileHeld(onMove) {
  const press = new AbortController();
  addEventListener("pointermove", onMove, { signal: press.signal });
  for (const end of ["pointerup", "pointercancel"]) {
    addEventListener(end, () => press.abort(), { signal: press.signal });
  }
}

function between(one, other) {
  return Array.from({ length: Math.abs(one - other) + 1 }, (_, n) => Math.min(one, other) + n);
}

/** The places in the block that has these two at opposite corners. */
function rectangle(one, other, columns) {
  const rows = between(Math.floor(one / columns), Math.floor(other / columns));
  const across = between(one % columns, other % columns);
  return rows.flatMap((row) => across.map((column) => row * columns + column));
}
