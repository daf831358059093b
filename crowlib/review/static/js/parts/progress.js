// How far the labels have come, for the whole project or for one class.

import { h } from "../core/dom.js";
import { number } from "../core/words.js";
import { meter } from "./controls.js";

const LEGEND = {
  confirmed: "confirmed",
  likely: "likely right",
  unsure: "unsure",
  unnamed: "without a name",
};

/** The share of right labels at which the app points to exporting. */
export const GOOD_ENOUGH = 0.95;

/** Count the images of some classes by how far their labels can be trusted. */
export function tally(classes) {
  const counts = { confirmed: 0, likely: 0, unsure: 0, unnamed: 0 };
  for (const { named, images, confirmed, unsure } of classes) {
    counts.confirmed += confirmed;
    if (named) {
      counts.unsure += unsure;
      counts.likely += images - confirmed - unsure;
    } else counts.unnamed += images - confirmed;
  }
  return counts;
}

export const countUnconfirmed = (classes) =>
  classes.reduce((sum, { images, confirmed }) => sum + images - confirmed, 0);

/** The bar of a tally, with its legend. */
export function progress(classes) {
  const counts = tally(classes);
  const legend = Object.entries(counts)
    .filter(([, count]) => count)
    .map(([kind, count]) =>
      h("li", h(`span.dot.${kind}`), h("strong", number(count)), ` ${LEGEND[kind]}`),
    );
  return h("div.progress", meter(counts), h("ul.legend", legend));
}
