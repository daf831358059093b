// The one state from which every view is drawn, kept in step with the server.
//
// It is the server's overview, and whatever the views on the screen `follow`. All of that is
// fetched after each step and shown at once. Steps and polls take turns in one queue, and a step
// names the revision that the page showed, so the server can refuse one from a stale page.

import { get, Outdated, post, Unreachable } from "./api.js";
import { h, patch } from "./dom.js";

const BUSY_POLL_MS = 200;
const IDLE_POLL_MS = 1500;
const POLL_TIMEOUT_MS = 20_000;

/** The number of the class that holds the images of no class. */
export const ASIDE = 0;

export const store = {
  project: null, // The server's overview.
  status: null,
  classes: new Map(), // By number.
  saving: 0, // Steps that the server has yet to answer.
  reachable: true,
};

const events = new EventTarget();
const followed = new Set();
let queue = Promise.resolve();
let expected; // The revision after this tab's last step.
let changesElsewhere = 0;
let timer;

/**
 * Listen until the signal aborts. "change" is for anything that views show, "elsewhere" for a
 * step that this tab did not take, and "status" for saving, learning and the connection.
 */
export function on(event, listener, signal) {
  events.addEventListener(event, listener, { signal });
}

/** Make an element whose children are always what `draw` returns for the present state. */
export function live(selector, draw, signal, event = "change") {
  const element = h(selector);
  on(event, () => patch(element, draw()), signal);
  return patch(element, draw());
}

/** Draw every view again, after a change that only this tab knows of. */
export const redraw = () => emit("change");

/**
 * Make what `fetch` gives for an overview part of the state, until the signal aborts. Resolve to
 * its `value`, with the `error` of the last attempt if that failed, and a way to `reload` it.
 */
export async function follow(fetch, signal) {
  const part = { fetch, value: undefined, error: null, reload };
  async function reload() {
    let shown;
    while (shown !== store.project) {
      shown = store.project;
      part.value = await fetch(shown);
    }
  }
  await reload();
  if (!signal.aborted) followed.add(part);
  signal.addEventListener("abort", () => followed.delete(part));
  return part;
}

export const realClasses = () => store.project.classes.filter(({ id }) => id !== ASIDE);

export const unnamedClasses = () => realClasses().filter(({ named }) => !named);

export const className = (id) =>
  id === ASIDE ? "Set aside" : (store.classes.get(id)?.name ?? "another class");

export async function start() {
  await load();
  schedulePoll();
  document.addEventListener("visibilitychange", schedulePoll);
}

/**
 * Store a step. It resolves once that is on disk, and the state shows it. `body` may be a
 * function, which is called once the earlier steps are done.
 */
export async function send(path, body) {
  const seen = changesElsewhere;
  update({ saving: store.saving + 1 });
  try {
    return await inTurn(async () => {
      if (seen !== changesElsewhere) throw new Outdated();
      const fields = typeof body === "function" ? body() : body;
      const done = await post(path, { ...fields, revision: expected });
      expected = done.revision;
      await load().catch(() => {}); // It is stored all the same, and a poll will catch up.
      return done;
    });
  } catch (error) {
    await inTurn(poll);
    throw error;
  } finally {
    update({ saving: store.saving - 1 });
    schedulePoll();
  }
}

/** @returns {Promise<any>} What the job gives, once the earlier ones are done. */
function inTurn(job) {
  const result = queue.then(job);
  queue = result.catch(() => {});
  return result;
}

async function load() {
  const project = await get("overview");
  const { status } = project;
  if (store.status && !keepsRows(store.project.status, status)) return startAgain();
  const fetched = new Map();
  // A view may come on the screen meanwhile, which a set's iterator also yields.
  for (const part of followed) fetched.set(part, await outcome(part.fetch(project)));
  for (const [part, result] of fetched) Object.assign(part, result);
  const isForeign = expected && status.revision !== expected;
  expected = status.revision;
  const classes = new Map(project.classes.map((entry) => [entry.id, entry]));
  update({ project, status, classes, reachable: true });
  if (isForeign) {
    changesElsewhere += 1;
    emit("elsewhere");
  }
  redraw();
}

async function outcome(promise) {
  try {
    return { value: await promise, error: null };
  } catch (error) {
    if (error instanceof Unreachable) throw error;
    return { error };
  }
}

/** Whether every image still has its number, though others may have joined. */
const keepsRows = (before, now) => before.listings.every((id, place) => id === now.listings[place]);

/** The images have been numbered afresh, so nothing on the page means what it did. */
function startAgain() {
  history.replaceState(null, "", "#/");
  location.reload();
  return new Promise(() => {});
}

async function poll() {
  try {
    const status = await get("status", { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });
    if (status.version !== store.project.status.version) await load();
    else update({ status, reachable: true });
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    update({ reachable: false });
  }
}

function schedulePoll() {
  clearTimeout(timer);
  if (document.hidden) return;
  const delay = store.status.busy && store.reachable ? BUSY_POLL_MS : IDLE_POLL_MS;
  timer = setTimeout(() => inTurn(poll).finally(schedulePoll), delay);
}

function update(values) {
  Object.assign(store, values);
  emit("status");
}

const emit = (event) => events.dispatchEvent(new Event(event));
