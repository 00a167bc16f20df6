// The list of stored models.

import { json, modelPath } from "./api.js";
import { orComplain } from "./dialog.js";
import { badge, button, element, filePicker, muted, quietButton } from "./dom.js";
import { deleteModel, downloadModel, nameModel, namesByModel } from "./manage.js";
import { families, moment, solvers } from "./words.js";

const MOST_COMPARED = 8;

const importModel = orComplain(async (file) => {
  location.hash = `#/${modelPath((await json("models", { body: file })).id)}`;
});

export async function libraryView(refresh) {
  const [first, names] = await Promise.all([json("models"), namesByModel()]);
  const rows = element("tbody", { onchange: () => (compare.disabled = !canCompare(ticked())) });
  // Oldest first, so that A, B and C are in the order in which they were trained.
  const ticked = () => [...rows.querySelectorAll(":checked")].map((tick) => tick.value).reverse();
  const compare = button("Compare", () => (location.hash = `#/compare/${ticked()}`), {
    class: "primary",
    disabled: true,
  });
  const more = button(
    "Show older models",
    orComplain(async () => add(await json(`models?cursor=${more.value}`))),
  );

  function add({ models, next }) {
    rows.append(...models.map((model) => row(model, names.get(model.id) ?? [], refresh)));
    Object.assign(more, { hidden: !next, value: next });
  }
  add(first);

  const any = first.models.length > 0;
  const lead = any
    ? `Tick from 2 to ${MOST_COMPARED} to see them side by side.`
    : "Every model that you train is kept here.";
  const heading = element(
    "header",
    { class: "heading" },
    element("div", {}, element("h1", {}, "Models"), muted(lead)),
    element("div", { class: "actions" }, filePicker("Import a model", importModel), any && compare),
  );
  const titles = ["Predicts", "Method", "Trained", "Actions"].map((title, place) =>
    element("th", { scope: "col", class: place === 3 && "number" }, title),
  );
  const table = element("table", { class: "models" }, element("thead", {}, element("tr", {}, titles)), rows);
  const nothing = element(
    "p",
    { class: "waiting" },
    "None yet. ",
    element("a", { href: "#/" }, "Train the first one"),
    ".",
  );
  return element(
    "div",
    { class: "stack" },
    heading,
    element("div", { class: "card flush" }, any ? table : nothing),
    more,
  );
}

const canCompare = (ids) => ids.length >= 2 && ids.length <= MOST_COMPARED;

function row(model, names, refresh) {
  const { id, target, filename, family, solver, created_at: created } = model;
  const method = solvers[solver] ?? solver;
  const tick = element("input", { type: "checkbox", value: id, "aria-label": `Compare ${target}, ${method}` });
  const link = element("a", { href: `#/${modelPath(id)}` }, target);
  const title = element("div", {}, link, names.map(badge), element("small", {}, filename));
  const actions = [
    quietButton(names.length ? "Rename" : "Name", async () => (await nameModel(id, names)) && refresh()),
    quietButton("Save", () => downloadModel(id)),
    quietButton("Delete", async () => (await deleteModel(model, names)) && refresh()),
  ];
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, element("div", { class: "tick" }, tick, title)),
    element("td", {}, method, element("small", {}, families[family])),
    element("td", { class: "muted" }, moment(created)),
    element("td", {}, element("div", { class: "actions" }, actions)),
  );
}
