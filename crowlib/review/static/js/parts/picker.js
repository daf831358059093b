// Find a class by typing, or name a new one.

import { fill, h, patch } from "../core/dom.js";
import { on, realClasses } from "../core/store.js";
import { byName, counted, loose, matches } from "../core/words.js";
import { iconButton, keyCap } from "./controls.js";
import { makeDialog } from "./dialog.js";
import { icon } from "./icons.js";
import { covers } from "./picture.js";

/**
 * Resolve to an existing class's number, a new name, or null if the user thinks again.
 *
 * `subject` gives the present `title` and any `suggested` names, or null once it is gone.
 * `mode` is "any"; "new", which puts the typed name first; or "existing", which offers none.
 * `except` is a class to leave out, and `hint` says what choosing a class does.
 */
export function pickClass(subject, { mode = "any", text = "", except = null, hint = null } = {}) {
  if (document.querySelector("dialog.picker[open]")) return Promise.resolve(null);
  const { dialog, signal } = makeDialog("picker", subject().title);
  const title = h("h2");
  const list = h("div.options", { id: "picker-options", role: "listbox", "aria-label": "Classes" });
  const input = h("input", {
    role: "combobox",
    "aria-label": "Class name",
    "aria-controls": list.id,
    "aria-expanded": "true",
    placeholder: mode === "new" ? "Type a name" : "Type to find a class",
    value: text,
    autocomplete: "off",
    spellcheck: "false",
    autofocus: true,
    oninput: () => render(),
    onkeydown: onKey,
  });
  let offers, active;
  let chosen = null;

  /** `keep` is the offer to leave highlighted, when the classes change under the user. */
  function render(keep = null) {
    if (!subject()) return dialog.close();
    const { title: words, suggested = [] } = subject();
    fill(title, words);
    offers = offersFor(input.value.trim(), { mode, suggested, except });
    const rows = offers.map((offer, place) => {
      const attributes = { id: `offer-${place}`, role: "option", onclick: () => choose(offer) };
      return h("div.option", attributes, describe(offer, hint));
    });
    const nothing = mode === "existing" ? "No class has such a name." : "What do these show?";
    patch(list, rows.length ? rows : h("p.soft", nothing));
    const isKept = (offer) => keep && (offer.id ?? offer.name) === (keep.id ?? keep.name);
    highlight(Math.max(offers.findIndex(isKept), 0), !keep);
  }

  function highlight(place, scroll = true) {
    if (!offers.length) return;
    active = (place + offers.length) % offers.length;
    list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    list.children[active].ariaSelected = "true";
    input.setAttribute("aria-activedescendant", list.children[active].id);
    if (scroll) list.children[active].scrollIntoView({ block: "nearest" });
  }

  function onKey(event) {
    if (event.isComposing) return;
    const asTyped = offers.find(({ name }) => name === input.value.trim());
    if (event.key === "Enter") choose(event.shiftKey ? asTyped : offers[active]);
    else if (event.key === "ArrowDown") highlight(active + 1);
    else if (event.key === "ArrowUp") highlight(active - 1);
    else return;
    event.preventDefault();
  }

  function choose(offer) {
    if (!offer) return;
    chosen = offer.id ?? offer.name;
    dialog.close();
  }

  const header = h(
    "header",
    title,
    iconButton("close", "Cancel", () => dialog.close()),
  );
  fill(dialog, header, input, list, keyHints(mode)).showModal();
  input.select();
  render();
  on("change", () => render(offers[active]), signal);
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(chosen)));
}

/** List classes, and new names as { name }, with the likeliest wish first. */
function offersFor(typed, { mode, suggested, except }) {
  const classes = realClasses().filter(({ id }) => id !== except);
  const found = (typed || mode !== "new" ? classes : [])
    .filter(({ name }) => matches(name, typed))
    .map((entry) => ({ ...entry, fit: fit(entry.name, typed) }))
    .sort((a, b) => b.fit - a.fit || b.named - a.named || byName(a.name, b.name));
  if (mode === "existing") return found;
  const proposed = suggested
    .filter((name) => matches(name, typed))
    .map((name) => classes.find((entry) => entry.name === name) ?? { name, isSuggestion: true });
  const same = found.filter(({ name }) => loose(name) === loose(typed));
  const fresh = typed ? [{ name: typed }] : [];
  const all = (
    mode === "new" ? [same, fresh, proposed, found] : [same, proposed, found, fresh]
  ).flat();
  const seen = new Set();
  return all.filter(({ name }) => !seen.has(name) && seen.add(name));
}

/** The more of these a name meets, the likelier it is the one that the user means. */
function fit(name, typed) {
  const [plain, wanted] = [loose(name), loose(typed)];
  return [name === typed, plain === wanted, plain.startsWith(wanted)].filter(Boolean).length;
}

function describe(offer, hint) {
  const exists = offer.id !== undefined;
  const kind = offer.isSuggestion ? "Suggested" : "New name";
  return [
    h("span.thumb", exists ? covers(offer, 1, { exampleFirst: true }) : icon("plus")),
    h("span.name", offer.name),
    h("span.soft", exists ? (hint ?? counted(offer.images, "image")) : kind),
  ];
}

function keyHints(mode) {
  return h(
    "footer.soft",
    h("span", keyCap("↑"), keyCap("↓"), "choose"),
    h("span", keyCap("Enter"), "accept"),
    mode === "any" && h("span", keyCap("Shift"), keyCap("Enter"), "as typed"),
  );
}
