// Show only the images that have one value in a column, such as one camera's.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { show } from "../core/router.js";
import { store } from "../core/store.js";
import { byName } from "../core/words.js";
import { select } from "./controls.js";

const ALL = "All images";
const BLANK = "(empty)";
const MOST_LISTED = 1000; // Beyond this, the value is typed.

let chosen = null; // The column, its values, and the one that is shown.

export const isFiltered = () => chosen !== null;

/** The query that narrows a request to the chosen images. */
export const where = () =>
  chosen ? `?${new URLSearchParams({ column: chosen.column, value: chosen.value })}` : "";

export function filterControls() {
  const { columns } = store.project;
  if (!columns.length) return null;
  const options = [ALL, ...columns.map((column) => `By ${column}`)];
  const choose = (text) => chooseColumn(columns[options.indexOf(text) - 1]);
  return [
    select("Filter the images", options, chosen ? `By ${chosen.column}` : ALL, choose),
    chosen && valueControl(chosen),
  ];
}

async function chooseColumn(column) {
  chosen = null;
  if (column !== undefined) {
    const values = (await get(`values?${new URLSearchParams({ column })}`)).sort(byName);
    chosen = { column, values, value: values.find(Boolean) ?? "" };
  }
  show();
}

function valueControl({ column, values, value }) {
  const onchange = ({ target }) => {
    chosen.value = target.value;
    show();
  };
  const attributes = { "aria-label": `Value of ${column}`, onchange };
  if (values.length > MOST_LISTED) return h("input", { type: "search", value, ...attributes });
  const option = (text) => h("option", { value: text, selected: text === value }, text || BLANK);
  return h("select", attributes, values.map(option));
}
