// Show the view that the address's fragment names.
//
// A view is a function of { parts, query, signal, memory } that returns its elements, or a
// promise of them. The signal aborts when the user leaves. What the view notes in `memory` is
// there again when the browser's Back returns to it, and so is the scroll position.

import { failed, loading, notFound } from "../parts/states.js";
import { fill } from "./dom.js";

const SPINNER_DELAY_MS = 150;
const main = document.querySelector("main");
const memories = new Map(); // By entry of the browser's history.
let views, visit, memory;

export function startRouter(byName) {
  views = new Map(Object.entries(byName));
  history.scrollRestoration = "manual";
  addEventListener("hashchange", enter);
  return enter();
}

export function go(path) {
  if (location.hash === `#/${path}`) return show();
  visit.abort(); // Its keys must not act while the next view is on its way.
  location.hash = `#/${path}`;
}

/** The first part of the present path, such as "class". */
export const section = () => parse().name;

/** Build the present view afresh. */
export function show() {
  memories.delete(history.state);
  return enter();
}

async function enter() {
  if (memory && !main.inert) memory.scroll = scrollY;
  visit?.abort();
  visit = new AbortController();
  if (!memories.has(history.state)) {
    history.replaceState(Math.random(), "");
    memories.set(history.state, {});
  }
  memory = memories.get(history.state);
  const [{ signal }, { name, parts, query }] = [visit, parse()];
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  main.inert = true;
  const spinner = setTimeout(() => signal.aborted || fill(main, loading()), SPINNER_DELAY_MS);
  let content;
  try {
    content = await (views.get(name) ?? notFound)({ parts, query, signal, memory });
  } catch (error) {
    content = failed(error, show);
  }
  clearTimeout(spinner);
  if (!signal.aborted) present(content);
}

function present(content) {
  fill(main, content);
  main.inert = false;
  scrollTo(0, memory.scroll ?? 0);
  const title = main.querySelector("h1, h2");
  document.title = title ? `${title.firstChild.textContent} · crow` : "crow";
  /** @type {HTMLElement} */
  const start = main.querySelector("[autofocus]");
  (start ?? main).focus({ preventScroll: true });
  if (memory.scroll === undefined) start?.scrollIntoView({ block: "nearest" });
}

function parse() {
  const [path, query] = location.hash.slice(2).split("?");
  const [name, ...parts] = path.split("/");
  return { name, parts: parts.map(Number), query: new URLSearchParams(query) };
}
