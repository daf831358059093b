// What surrounds every view: the tabs, the state of saving, undo, and warnings.

import { address } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { bindKeys } from "../core/keys.js";
import { go, section } from "../core/router.js";
import { on, store } from "../core/store.js";
import { button, iconButton } from "./controls.js";
import { icon } from "./icons.js";
import { showShortcuts } from "./shortcuts.js";
import { lastAct, redo, undo } from "./steps.js";
import { toggleTheme } from "./theme.js";
import { toast } from "./toast.js";
import { workState } from "./work.js";

// Each tab's text, its icon, and the sections that belong to it.
const TABS = [
  ["Classes", "classes", "", "class", "move"],
  ["Questions", "question", "questions"],
  ["Merge", "merge", "pairs", "compare"],
  ["Check", "spot", "check"],
  ["Counts", "counts", "counts"],
  ["Search", "search", "search"],
  ["History", "history", "history", "changed"],
  ["Export", "export", "export"],
];
const LEARNING = "Your step is saved. The other labels and predictions.csv are following.";
const ELSEWHERE = "The project was changed in another tab or program. This page now shows that.";

export function mountShell() {
  const logo = h("img", { src: address("static/crow.svg"), alt: "crow", width: 26, height: 26 });
  const brand = h("a.brand", { href: "#/" }, logo, h("span.name", store.project.name));
  const tools = h(
    "div.tools",
    saveState(),
    undoButton(),
    h("span.with-keyboard", iconButton("keys", "Keyboard shortcuts", showShortcuts)),
    iconButton("theme", "Light or dark", toggleTheme),
  );
  document.body.prepend(h("header.top", brand, tabs(), tools), alarm(), workState());
  bindKeys({ z: undo, "Mod+z": undo, "Shift+z": redo, "Mod+Shift+z": redo });
  bindKeys({ "/": () => go("search"), "?": showShortcuts });
  on("elsewhere", () => toast(ELSEWHERE));
}

function tabs() {
  const links = TABS.map(([text, glyph, path]) => h("a", { href: `#/${path}` }, icon(glyph), text));
  const mark = () =>
    TABS.forEach(([, , ...sections], place) => {
      links[place].ariaCurrent = sections.includes(section()) ? "page" : null;
    });
  addEventListener("hashchange", mark);
  mark();
  return h("nav", { "aria-label": "Sections" }, links);
}

function saveState() {
  const element = h("span.save-state");
  const show = () => {
    const { reachable, saving, status } = store;
    const state = !reachable ? "Offline" : saving ? "Saving" : status.busy ? "Learning" : "Saved";
    const glyph = { Offline: "warning", Saved: "check" }[state];
    element.dataset.state = state;
    element.title = state === "Learning" ? LEARNING : "";
    patch(element, glyph ? icon(glyph) : h("span.spinner"), state);
  };
  on("status", show);
  show();
  return element;
}

function undoButton() {
  const element = button("Undo", undo, { glyph: "undo", kind: "quiet", "aria-label": "Undo" });
  const show = () => {
    const last = lastAct();
    element.disabled = !last;
    element.title = last ? `Undo: ${last} (Z)` : "There is nothing to undo";
  };
  on("change", show);
  show();
  return element;
}

/** A warning that stays for as long as its cause does. */
function alarm() {
  const element = h("div.alarm", { role: "alert", hidden: true });
  on("status", () => {
    const [title, text] = trouble() ?? [];
    element.hidden = !title;
    patch(element, icon("warning"), h("p", h("strong", title), " ", text));
  });
  return element;
}

function trouble() {
  if (!store.reachable) {
    return [
      "crow review has stopped, or cannot be reached.",
      "Every step that was shown as done is saved. Start it again, and open the address that it prints.",
    ];
  }
  const { problem, notice } = store.status;
  if (problem) return ["predictions.csv is not being kept up to date:", problem];
  return notice && ["Not all of predictions.csv was taken in.", notice];
}
