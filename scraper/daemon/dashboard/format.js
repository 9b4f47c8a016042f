// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const timeOfDay = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const dayAndTime = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const count = (number) => whole.format(number);
export const shortCount = (number) => (number < 1e5 ? whole : brief).format(number);
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const measure = (number) => (number < 10 ? tenths.format(number) : count(Math.round(number)));

export function rate(perSecond) {
  if (perSecond === 0 || perSecond >= 0.1) return `${measure(perSecond)}/s`;
  return perSecond >= 1 / 60 ? `${measure(perSecond * 60)}/min` : `${measure(perSecond * 3600)}/h`;
}

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
  return `${measure(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${measure(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${measure(seconds / 3600)} h` : `${measure(seconds / 86400)} days`;
}

export function moment(seconds) {
  const date = new Date(seconds * 1000);
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(date);
}

/** As "in 5 min" or "2 h ago". */
export function fromNow(seconds) {
  const gap = seconds - Date.now() / 1000;
  if (Math.abs(gap) < 60) return gap > 0 ? "within a minute" : "just now";
  const span = Math.abs(gap) < 90 ? "1 min" : duration(Math.abs(gap));
  return gap > 0 ? `in ${span}` : `${span} ago`;
}

export function shorten(text, length) {
  const letters = [...text.slice(0, 2 * length + 1)];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}
