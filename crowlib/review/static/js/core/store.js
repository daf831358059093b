// What this tab knows of the project, kept in step with the server.
//
// Decisions and polls take turns in one queue. So the revision here is always the last that
// the server gave, and any other must be the work of another tab or program.

import { get, Outdated, post, Unreachable } from "./api.js";

const BUSY_POLL_MS = 200;
const IDLE_POLL_MS = 1500;
const POLL_TIMEOUT_MS = 20_000;

/** The number of the class that holds the images of no class. */
export const ASIDE = 0;

export const store = {
  project: null, // The server's overview.
  status: null,
  classes: new Map(), // By number.
  saving: 0, // Decisions that the server has yet to answer.
  reachable: true,
};

const events = new EventTarget();
let queue = Promise.resolve();
let revision;
let changesElsewhere = 0;
let timer;

/**
 * Listen until the signal aborts. "change" is for new labels or classes, "elsewhere" for a
 * change that this tab did not make, and "status" for saving, learning and the connection.
 */
export function on(event, listener, signal) {
  events.addEventListener(event, listener, { signal });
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

/** Store a decision. It resolves once that is on disk, and `store` shows it. */
export async function send(path, body) {
  const seen = changesElsewhere;
  update({ saving: store.saving + 1 });
  try {
    return await inTurn(async () => {
      if (seen !== changesElsewhere) throw new Outdated();
      const done = await post(path, { ...body, revision });
      revision = done.revision;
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

function inTurn(job) {
  const result = queue.then(job);
  queue = result.catch(() => {});
  return result;
}

async function load() {
  const project = await get("overview");
  const { status } = project;
  if (store.status && status.image_list !== store.status.image_list) return startAgain();
  const isForeign = revision && status.revision !== revision;
  revision = status.revision;
  const classes = new Map(project.classes.map((entry) => [entry.id, entry]));
  update({ project, status, classes, reachable: true });
  emit("change");
  if (isForeign) {
    changesElsewhere += 1;
    emit("elsewhere");
  }
}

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
