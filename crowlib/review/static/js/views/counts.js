// How many images there are of each class: as labelled, and as the spot check corrects that.

import { address, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { go } from "../core/router.js";
import { follow, live, store } from "../core/store.js";
import { counted, number } from "../core/words.js";
import { button, heading, note, select } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { failed } from "../parts/states.js";
import { missingNote } from "../parts/work.js";

const NOTHING = "Not by a column";

export async function countsView({ query, signal }) {
  const by = query.getAll("by");
  const asked = (columns) => new URLSearchParams(columns.map((column) => ["by", column]));
  const counts = await follow(() => get(`counts?${asked(by)}`), signal);
  const chooser = (place) => {
    const columns = store.project.columns.filter((c) => c === by[place] || !by.includes(c));
    const options = [NOTHING, ...columns.map((column) => `By ${column}`)];
    const choose = (text) => {
      const column = columns[options.indexOf(text) - 1];
      go(`counts?${asked(column ? by.toSpliced(place, 1, column) : by.toSpliced(place, 1))}`);
    };
    const shown = by[place] ? `By ${by[place]}` : NOTHING;
    return columns.length > 0 && select(`Column ${place + 1} to count by`, options, shown, choose);
  };
  const download = h(
    "a.button.plain",
    { href: address(`api/counts.csv?${asked(by)}`), download: "counts.csv" },
    icon("export"),
    h("span", "Download the table"),
  );
  const draw = () =>
    counts.error ? failed(counts.error, () => go("counts")) : chart(counts.value);
  return h(
    "div.narrow",
    heading("Counts", "How many images there are of each class.", download),
    h("div.toolbar", [...by.keys(), by.length].map(chooser)),
    live("div", missingNote, signal),
    live("div", draw, signal),
  );
}

function chart({ groups, n_groups: total, uncorrected, unanswered }) {
  const rows = groups.flatMap((group) => group.rows);
  const most = Math.max(1, ...rows.map(({ images, high }) => Math.max(images, high ?? 0)));
  const reason = [h("strong", "These are only the labels, "), `since ${uncorrected}. `];
  const legend = h(
    "ul.legend",
    h("li", h("span.dot.likely"), "images with the label"),
    h("li", h("span.dot.estimate"), "estimated true count, with its 95% interval"),
  );
  return [
    uncorrected ? note(h("p", reason), button("Do a spot check", "check")) : legend,
    unanswered > 0 &&
      note(
        `${counted(unanswered, "image")} of the spot check went unanswered. `,
        "If those were the hard ones, the estimates are too close to the labels.",
      ),
    groups.map(({ title, rows: own }) => [
      title && h("h2.group-title", title),
      h(
        "table.counts",
        h("tr", ["Class", "", "Labelled", uncorrected ? "" : "True count"].map(columnHead)),
        own.map((row) => line(row, most)),
      ),
    ]),
    total > groups.length &&
      note(`These are ${number(groups.length)} of ${counted(total, "group")}. The table has all.`),
  ];
}

const columnHead = (text) => h("th", { scope: "col" }, text);

function line({ label, images, estimate, low, high }, most) {
  const mark = (kind, start, end) => {
    const element = h(`span.${kind}`);
    element.style.left = `${(100 * start) / most}%`;
    element.style.width = `${(100 * (end - start)) / most}%`;
    return element;
  };
  const isKnown = estimate !== null;
  const marks = isKnown && [mark("interval", low, high), mark("point", estimate, estimate)];
  const range = isKnown && h("span.soft", ` (${number(low)} to ${number(high)})`);
  return h(
    "tr",
    h("th.name", { scope: "row", title: label }, label ?? "Set aside"),
    h("td", h("div.bars", { "aria-hidden": "true" }, mark("labelled", 0, images), marks)),
    h("td", number(images)),
    h("td", isKnown && number(Math.round(estimate)), range),
  );
}
