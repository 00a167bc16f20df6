// A call to /predict as code to copy. Names and labels are quoted, so they stay data wherever it is pasted.

import { hasKey } from "./api.js";
import { button, element, quietButton } from "./dom.js";

/** Nothing is special between a POSIX shell's single quotes, so only a single quote needs care. */
const shellQuoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** JSON's strings and numbers are also Python's. */
function pythonLiteral(value) {
  if (value === null) return "None";
  if (Array.isArray(value)) return `[${value.map(pythonLiteral).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map((pair) => pair.map(pythonLiteral).join(": "))
    .join(", ")}}`;
}

// The key is named, never written out: copied code ends up in chats and repositories.
const LANGUAGES = {
  curl: (url, body) => [
    `curl ${shellQuoted(url)} \\`,
    hasKey() && '  -H "Authorization: Bearer $FITLINE_API_KEY" \\',
    "  -H 'Content-Type: application/json' \\",
    `  -d ${shellQuoted(JSON.stringify(body))}`,
  ],
  // The standard library only, so that it runs wherever it is pasted.
  Python: (url, body) => [
    "import json",
    hasKey() && "import os",
    "from urllib.request import Request, urlopen\n",
    `body = ${pythonLiteral(body)}`,
    'headers = {"Content-Type": "application/json"}',
    hasKey() && 'headers["Authorization"] = "Bearer " + os.environ["FITLINE_API_KEY"]',
    `request = Request(${pythonLiteral(url)}, json.dumps(body).encode(), headers)`,
    "with urlopen(request) as reply:",
    "    print(json.load(reply))",
  ],
};

export function copyButton(code) {
  const copier = button("Copy", copy, { "aria-live": "polite" });
  async function copy() {
    try {
      await navigator.clipboard.writeText(code.textContent);
      copier.textContent = "Copied";
    } catch {
      // Over plain HTTP from another machine, a page has no clipboard object.
      getSelection().selectAllChildren(code);
      copier.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    }
  }
  return copier;
}

export class Snippets {
  #language = "curl";
  #body = {};
  #code = element("pre", { tabindex: 0 });
  #choices = Object.keys(LANGUAGES).map((language) => quietButton(language, () => this.show(this.#body, language)));
  #copier = copyButton(this.#code);
  node = element(
    "div",
    { class: "card code" },
    element("div", { class: "actions" }, this.#choices, this.#copier),
    this.#code,
  );

  show(body, language = this.#language) {
    [this.#body, this.#language] = [body, language];
    this.#code.textContent = LANGUAGES[language](new URL("predict", location).href, body).filter(Boolean).join("\n");
    this.#copier.textContent = "Copy";
    for (const choice of this.#choices) choice.ariaPressed = choice.textContent === language;
  }
}
