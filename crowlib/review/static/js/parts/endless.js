// Long lists, which grow as the user scrolls.

import { h } from "../core/dom.js";

const AHEAD = "800px";

/**
 * Call `addPage` whenever the returned marker, which goes after the list, nears the screen.
 * It returns, or promises, whether there is more.
 */
export function endless(addPage, signal) {
  const marker = h("div");
  const onSight = async (entries) => {
    if (!entries.at(-1).isIntersecting) return;
    observer.unobserve(marker);
    if ((await addPage()) && !signal.aborted) observer.observe(marker);
  };
  const observer = new IntersectionObserver(onSight, { rootMargin: AHEAD });
  observer.observe(marker);
  signal.addEventListener("abort", () => observer.disconnect());
  return marker;
}
