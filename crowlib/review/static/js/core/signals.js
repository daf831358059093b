// Lifetimes of listeners, for parts of a view that replace one another.

/**
 * Return a function that gives a new signal on each call, and aborts the one before. They all
 * abort with `parent`.
 */
export function succession(parent) {
  let last;
  return () => {
    last?.abort();
    last = new AbortController();
    return AbortSignal.any([parent, last.signal]);
  };
}
