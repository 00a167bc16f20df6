// A model as one SELECT, to copy.

import { modelPath, text } from "./api.js";
import { ask } from "./dialog.js";
import { element, fill } from "./dom.js";
import { notice } from "./notices.js";
import { copyButton } from "./snippets.js";

const DIALECTS = { duckdb: "DuckDB", postgres: "PostgreSQL", sqlite: "SQLite" };
const chosen = { dialect: "duckdb", table: "new_rows" };

export function showSql(id) {
  const choices = Object.entries(DIALECTS).map(([key, name]) => new Option(name, key, false, key === chosen.dialect));
  const dialect = element("select", { oninput: write }, choices);
  const table = element("input", { value: chosen.table, oninput: write, spellcheck: "false" });
  const result = element("div", { class: "code" });
  let [timer, latest] = [];

  function write() {
    Object.assign(chosen, { dialect: dialect.value, table: table.value });
    clearTimeout(timer);
    latest?.abort();
    const { signal } = (latest = new AbortController());
    fill(result, element("p", { class: "muted", role: "status" }, "One moment…"));
    timer = setTimeout(async () => {
      const path = `${modelPath(id)}/sql?${new URLSearchParams(chosen)}`;
      const shown = await text(path, { signal }).then(query, (error) => notice(error, error.canRetry && write));
      if (!signal.aborted) fill(result, shown);
    }, 200);
  }

  write();
  const labelled = (title, control) => element("label", { class: "field" }, title, control);
  return ask({
    title: "Copy as SQL",
    text: "One SELECT that gives this model’s answers inside your database.",
    extra: [element("div", { class: "inputs" }, labelled("Database", dialect), labelled("Table", table)), result],
  });
}

function query(sql) {
  const code = element("pre", { tabindex: 0 }, sql);
  return [element("div", { class: "actions" }, copyButton(code)), code];
}
