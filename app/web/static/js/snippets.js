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
  Python: (url, body) => [
    hasKey() && "import os\n",
    "import requests\n",
    "reply = requests.post(",
    `    ${pythonLiteral(url)},`,
    hasKey() && `    headers={"Authorization": "Bearer " + os.environ["FITLINE_API_KEY"]},`,
    `    json=${pythonLiteral(body)},`,
    ")",
    "print(reply.json())",
  ],
};

export class Snippets {
  #language = "curl";
  #body = {};
  #code = element("pre", { tabindex: 0 });
  #choices = Object.keys(LANGUAGES).map((language) => quietButton(language, () => this.show(this.#body, language)));
  #copier = button("Copy", () => this.#copy(), { "aria-live": "polite" });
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

  async #copy() {
    try {
      await navigator.clipboard.writeText(this.#code.textContent);
      this.#copier.textContent = "Copied";
    } catch {
      // Over plain HTTP from another machine, a page has no clipboard object.
      getSelection().selectAllChildren(this.#code);
      this.#copier.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    }
  }
}
