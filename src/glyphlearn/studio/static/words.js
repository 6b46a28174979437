// How numbers and labels are put to the user.

export const UNKNOWN = "_unknown";

export const labelName = (label) => (label === UNKNOWN ? "Not a glyph" : label);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share, digits = 0) =>
  `${(Math.floor(share * 10 ** (2 + digits) + 1e-9) / 10 ** digits).toFixed(digits)}%`;
export const sentence = (text) => (/^\S*[./]\w/.test(text) ? text : text[0].toUpperCase() + text.slice(1));
