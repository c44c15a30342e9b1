// Numbers, times and names as people read them.

const MISSING = "–";
const LOCALE = "en-GB";

export const count = (value) => value.toLocaleString(LOCALE);
export const score = (value) => value?.toFixed(3) ?? MISSING;
export const itemName = (item) => item.title ?? item.item_id;
// Titles often hold commas.
export const itemNames = (items) => items.map(itemName).join("; ");
export const lambda = (value) => (value === "auto" ? value : String(Number(value.toFixed(3))));

export function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function percent(share, digits = 0) {
  const least = 10 ** -digits;
  if (share > 0 && 100 * share < least / 2) return `<${least}%`;
  return share?.toLocaleString(LOCALE, { style: "percent", maximumFractionDigits: digits }) ?? MISSING;
}

/** How far `value` is from `base`, such as "+4.2%". Empty where there is nothing to compare. */
export function change(value, base) {
  if (value == null || !base) return "";
  const style = { style: "percent", maximumFractionDigits: 1, signDisplay: "exceptZero" };
  return (value / base - 1).toLocaleString(LOCALE, style).replace("-", "−");
}

export function moment(text, timeZone) {
  if (!text) return MISSING;
  return new Date(text).toLocaleString(LOCALE, { dateStyle: "medium", timeStyle: "short", timeZone });
}

export function bytes(size) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.floor(Math.log10(Math.max(size, 1)) / 3);
  return `${Number((size / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export function setting(choice) {
  return choice.algorithm === "none" ? "the plain list" : `${choice.algorithm} at λ ${lambda(choice.lambda)}`;
}
