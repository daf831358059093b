// Show the view that the address's fragment names.
//
// A view is a function of { parts, query, signal } that returns its elements, or a promise
// of them. The signal aborts when the user leaves.

import { failed, loading, notFound } from "../parts/states.js";
import { fill } from "./dom.js";

const SPINNER_DELAY_MS = 150;
const main = document.querySelector("main");
let views;
let visit;

export function startRouter(byName) {
  views = new Map(Object.entries(byName));
  addEventListener("hashchange", show);
  return show();
}

export function go(path) {
  if (location.hash === `#/${path}`) return show();
  visit.abort(); // Its keys must not act while the next view is on its way.
  location.hash = `#/${path}`;
}

/** The first part of the present path, such as "class". */
export const section = () => parse().name;

/** Build the present view afresh. */
export async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const { name, parts, query } = parse();
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  main.inert = true;
  const spinner = setTimeout(() => signal.aborted || fill(main, loading()), SPINNER_DELAY_MS);
  let content;
  try {
    content = await (views.get(name) ?? notFound)({ parts, query, signal });
  } catch (error) {
    content = failed(error, show);
  }
  clearTimeout(spinner);
  if (!signal.aborted) present(content);
}

function present(content) {
  fill(main, content);
  main.inert = false;
  scrollTo(0, 0);
  const title = main.querySelector("h1, h2");
  document.title = title ? `${title.firstChild.textContent} · crow` : "crow";
  const start = main.querySelector("[autofocus]");
  (start ?? main).focus({ preventScroll: true });
  start?.scrollIntoView({ block: "nearest" });
}

function parse() {
  const [path, query] = location.hash.slice(2).split("?");
  const [name, ...parts] = path.split("/");
  return { name, parts: parts.map(Number), query: new URLSearchParams(query) };
}
