// Building elements. A string child always becomes a text node, so no name from a file is ever read as markup.

/** `element("a", {href: "#/", onclick}, "text")`. False, null and undefined attributes and children are skipped. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isGiven(value)) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return node;
}

const isGiven = (value) => value !== false && value !== null && value !== undefined;

export const byId = (id) => document.getElementById(id);

export const button = (text, onclick, attributes = {}) =>
  element("button", { type: "button", onclick, ...attributes }, text);

export const quietButton = (text, onclick, attributes = {}) => button(text, onclick, { class: "quiet", ...attributes });

export const muted = (...children) => element("p", { class: "muted" }, children);

export const badge = (text) => element("span", { class: "badge" }, text);

export const section = (title, lead, ...children) =>
  element("section", {}, element("h2", {}, title), muted(lead), children);

/** A table whose rows are each a name and some figures. Its frame scrolls, also from the keyboard. */
export function figureTable(label, titles, rows) {
  const head = titles.map((title, place) => element("th", { scope: "col", class: place > 0 && "number" }, title));
  const body = rows.map(([name, ...figures]) => {
    const cells = figures.map((figure) => element("td", { class: "number" }, figure));
    return element("tr", {}, element("th", { scope: "row" }, name), cells);
  });
  const table = element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, body));
  return element("div", { class: "card scroll", role: "region", "aria-label": label, tabindex: 0 }, table);
}

/** Move the keyboard's and a screen reader's place to something that is not a control. */
export function focusOn(node, options) {
  node.tabIndex = -1;
  node.focus(options);
}

/** A button that opens the file picker, and the hidden input behind it. */
export function filePicker(text, onfile, attributes = {}) {
  const input = element("input", { type: "file", hidden: true });
  whenPicked(input, onfile);
  return [button(text, () => input.click(), attributes), input];
}

export function whenPicked(input, onfile) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // so that picking the same file again, once mended, counts as a change
    if (file) onfile(file);
  });
}

export function save(blob, filename) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
