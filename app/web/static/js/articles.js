// A model and a comparison. Both are the server's own reports, with controls added.

import { articleIn, json, modelPath, text } from "./api.js";
import { contest } from "./contest.js";
import { badge, element, quietButton } from "./dom.js";
import { offerCharts, offerCosts, offerFixes, rewordNotices } from "./findings.js";
import { deleteModel, download, downloadModel, nameModel, namesByModel, namesOf } from "./manage.js";
import { newData, refitter } from "./newdata.js";
import { predicting } from "./predicting.js";
import { retrainer } from "./setup.js";
import { showSql } from "./sql.js";

let last = null; // the last model's view, so that changing tabs does not redraw it

async function fetchArticle(path, query = {}) {
  const article = articleIn(await text(`${path}?${new URLSearchParams({ ...query, fragment: true })}`));
  rewordNotices(article);
  return article;
}

const toolbar = (tabs, actions) =>
  element("div", { class: "toolbar" }, tabs, element("div", { class: "actions" }, actions));

export function forgetModel() {
  last = null;
}

/** Redraws the model on show if its names have changed. */
export async function renewNames() {
  const view = last;
  if (!view) return;
  const names = await namesOf(view.id);
  if (view === last && names.join() !== view.names.join()) view.showAfresh();
}

export async function modelView(reference, tab, refresh) {
  const view = last?.reference === reference ? last : await buildModel(reference, refresh);
  last = view;
  view.tab = Object.hasOwn(view.tabs, tab) ? tab : "";
  for (const [name, { link, panel }] of Object.entries(view.tabs)) {
    panel.hidden = name !== view.tab;
    link.ariaCurrent = name === view.tab ? "page" : null;
  }
  return view.article;
}

async function buildModel(reference, refresh) {
  const [model, allNames] = await Promise.all([json(modelPath(decodeURIComponent(reference))), namesByModel()]);
  const [path, names] = [modelPath(model.id), allNames.get(model.id) ?? []];
  const article = await fetchArticle(`${path}/report`);
  offerFixes(article, retrainer(model.id) ?? refitter(model.id));
  offerCharts(article, model);
  offerCosts(article, model);

  const link = (title, suffix) => element("a", { href: `#/models/${reference}${suffix}` }, title);
  const tabs = {
    "": { link: link("Result", ""), panel: article.querySelector(".findings") },
    predict: { link: link("Predict", "/predict"), panel: predicting(model, names[0] ?? model.id) },
    "new-data": { link: link("New data", "/new-data"), panel: newData(model, names) },
  };
  // By its id, since the address may hold the very name that has changed.
  const showAfresh = () => refresh(view.tab ? `#/${path}/${view.tab}` : `#/${path}`);
  const view = { reference, id: model.id, names, article, tabs, showAfresh };
  const actions = [
    quietButton("Save report", () => download(`${path}/report`, `${model.id}-report.html`)),
    quietButton("Save model", () => downloadModel(model.id)),
    quietButton("Copy as SQL", () => showSql(model.id)),
    quietButton(names.length ? "Names" : "Name", async () => (await nameModel(model.id)) && showAfresh()),
    quietButton("Delete", async () => (await deleteModel(model)) && refresh("#/models")),
  ];
  const header = article.querySelector("header");
  header.lastElementChild.append(...names.map(badge));
  if (model.previous) {
    const both = `#/compare/${model.previous},${model.id}`;
    header.lastElementChild.append(" · ", element("a", { href: both }, "Compare with the previous model"));
  }
  const links = Object.values(tabs).map((tab) => tab.link);
  header.after(toolbar(element("nav", { class: "tabs", "aria-label": "Model" }, links), actions));
  article.append(tabs.predict.panel, tabs["new-data"].panel);
  return view;
}

export async function comparisonView(references) {
  const models = decodeURIComponent(references);
  const [article, names] = await Promise.all([fetchArticle("comparison", { models }), namesByModel()]);
  const saveReport = () => download(`comparison?${new URLSearchParams({ models })}`, "comparison.html");
  const back = element("nav", { class: "tabs" }, element("a", { href: "#/models" }, "← All models"));
  article.querySelector("header").after(toolbar(back, quietButton("Save report", saveReport)));
  const entrants = [...article.querySelector("thead").querySelectorAll("[data-model]")].map((heading) => ({
    id: heading.dataset.model,
    letter: heading.querySelector(".letter").textContent,
    mayLeak: "mayLeak" in heading.dataset,
  }));
  article.querySelector("[data-testable]")?.after(contest(entrants));
  for (const heading of article.querySelectorAll("[data-model]")) {
    const letter = heading.querySelector(".letter");
    letter.append(element("a", { href: `#/${modelPath(heading.dataset.model)}` }, letter.firstChild));
    heading.append(...(names.get(heading.dataset.model) ?? []).map(badge));
  }
  return article;
}
