// The list of stored models.

import { json, modelPath } from "./api.js";
import { orComplain } from "./dialog.js";
import { badge, button, element, filePicker, muted, quietButton } from "./dom.js";
import { keep, kept } from "./kept.js";
import { deleteModel, downloadModel, importModel, nameModel, namesByModel } from "./manage.js";
import { families, moment, number, scoresIn, solvers } from "./words.js";

const MOST_COMPARED = 8;
const chosen = new Set(kept("ticked"));

export async function libraryView(refresh) {
  const [first, names] = await Promise.all([json("models"), namesByModel()]);
  const rows = element("tbody", { onchange: () => (compare.disabled = !canCompare(ticked())) });
  // Oldest first, so that A, B and C are in the order in which they were trained.
  const ticked = () => [...rows.querySelectorAll(":checked")].map((tick) => tick.value).reverse();
  const compare = button("Compare", () => (location.hash = `#/compare/${ticked()}`), { class: "primary" });
  const more = button("Show older models", orComplain(showOlder));

  async function showOlder() {
    const cursor = more.value;
    const page = await json(`models?cursor=${cursor}`);
    if (more.value === cursor) add(page); // or an earlier click has added them
  }

  function add({ models, next }) {
    rows.append(...models.map((model) => row(model, names.get(model.id) ?? [], refresh)));
    Object.assign(more, { hidden: !next, value: next });
    compare.disabled = !canCompare(ticked());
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
  const titles = ["Predicts", "Method", "Score", "Trained", "Actions"].map((title, place) =>
    element("th", { scope: "col", class: place === 4 && "number" }, title),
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

function methodOf({ shape, solver, learning_rate, l1, l2 }) {
  if (shape === "curved") return "Best fit";
  const settings = Object.entries({ rate: learning_rate, lasso: l1, ridge: l2 }).filter(([, value]) => value);
  return [solvers[solver] ?? solver, ...settings.map(([name, value]) => `${name} ${number(value, 3)}`)].join(", ");
}

function scoreOf({ score }) {
  if (!score) return "–";
  const [{ name, write }] = scoresIn({ [score.name]: score.value });
  const beside = score.held_out ? `guessing ${write(score.baseline)}` : "on training rows";
  return [element("strong", {}, write(score.value)), element("small", {}, `${name}; ${beside}`)];
}

function row(model, names, refresh) {
  const { id, target, filename, family, shape, created_at: created } = model;
  const method = methodOf(model);
  function onchange() {
    if (tick.checked) chosen.add(id);
    else chosen.delete(id);
    keep("ticked", [...chosen]);
  }
  const tick = element("input", { type: "checkbox", value: id, checked: chosen.has(id), onchange });
  tick.ariaLabel = `Compare ${target}, ${method}`;
  const link = element("a", { href: `#/${modelPath(id)}` }, target);
  const title = element("div", {}, link, names.map(badge), element("small", {}, filename));
  const actions = [
    quietButton(names.length ? "Names" : "Name", async () => (await nameModel(id)) && refresh()),
    quietButton("Save", () => downloadModel(id)),
    quietButton("Delete", async () => (await deleteModel(model)) && refresh()),
  ];
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, element("div", { class: "tick" }, tick, title)),
    element("td", {}, families[family], shape === "curved" && " with curves", element("small", {}, method)),
    element("td", {}, scoreOf(model)),
    element("td", { class: "muted" }, moment(created)),
    element("td", {}, element("div", { class: "actions" }, actions)),
  );
}
