// Numbers and names in sentences.

const NUMBERS = new Intl.NumberFormat("en");

export const number = (value) => NUMBERS.format(value);

/** "1 class", "2 classes", "1,200 images". */
export function counted(count, noun) {
  const ending = count === 1 ? "" : noun.endsWith("s") ? "es" : "s";
  return `${number(count)} ${noun}${ending}`;
}

/** A share as a percentage. Only all is "100%". */
export const percent = (share) => `${share < 1 ? Math.min(Math.round(100 * share), 99) : 100}%`;

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const sentence = (text) => capitalised(text).replace(/([^.?])$/, "$1.");

export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** Text for matching what is typed: no letter case, accents or separators. */
export const loose = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .replace(/[\s_-]+/g, " ")
    .trim()
    .toLowerCase();

/** Whether a name holds each of the typed words. */
export const matches = (name, typed) =>
  loose(typed)
    .split(" ")
    .every((word) => loose(name).includes(word));

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
