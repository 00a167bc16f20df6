// A model and a comparison. Both are the server's own reports, with controls added.

import { json, modelPath, text } from "./api.js";
import { badge, element, quietButton } from "./dom.js";
import { deleteModel, download, downloadModel, nameModel, namesByModel } from "./manage.js";
import { fixButtons } from "./notices.js";
import { predicting } from "./predicting.js";
import { retrainer } from "./setup.js";

let kept = null; // the last model's view, so that changing tabs neither redraws it nor loses what was typed

/** The only markup that the page takes in. The server has escaped it, and the policy would run no script in it. */
async function fetchArticle(path, query = {}) {
  const markup = await text(`${path}?${new URLSearchParams({ ...query, fragment: true })}`);
  return new DOMParser().parseFromString(markup, "text/html").querySelector("article");
}

const toolbar = (tabs, actions) =>
  element("div", { class: "toolbar" }, tabs, element("div", { class: "actions" }, actions));

export function forgetModel() {
  kept = null;
}

export async function modelView(reference, tab, refresh) {
  const view = kept?.reference === reference ? kept : await buildModel(reference, refresh);
  kept = view;
  for (const [name, { link, panel }] of Object.entries(view.tabs)) {
    panel.hidden = name !== tab;
    link.ariaCurrent = name === tab ? "page" : null;
  }
  return view.article;
}

async function buildModel(reference, refresh) {
  const [model, allNames] = await Promise.all([json(modelPath(reference)), namesByModel()]);
  const [path, names] = [modelPath(model.id), allNames.get(model.id) ?? []];
  const article = await fetchArticle(`${path}/report`);
  const link = (title, suffix) => element("a", { href: `#/${modelPath(reference)}${suffix}` }, title);
  const tabs = {
    result: { link: link("Result", ""), panel: article.querySelector(".findings") },
    predict: { link: link("Predict", "/predict"), panel: predicting(model, names[0] ?? model.id) },
  };
  const actions = [
    quietButton("Save report", () => download(`${path}/report`, `${model.id}-report.html`)),
    quietButton("Save model", () => downloadModel(model.id)),
    quietButton(
      names.length ? "Rename" : "Name",
      async () => (await nameModel(model.id, names)) && refresh(`#/${path}`),
    ),
    quietButton("Delete", async () => (await deleteModel(model, names)) && refresh("#/models")),
  ];
  const header = article.querySelector("header");
  header.lastElementChild.append(...names.map(badge));
  header.after(
    toolbar(element("nav", { class: "tabs", "aria-label": "Model" }, tabs.result.link, tabs.predict.link), actions),
  );
  article.append(tabs.predict.panel);
  offerFixes(article, retrainer(model.id));
  offerCharts(article, model.id);
  return { reference, article, tabs };
}

function offerFixes(article, retrain) {
  for (const notice of retrain ? article.querySelectorAll("[data-fixes]") : []) {
    notice.append(fixButtons(JSON.parse(notice.dataset.fixes), retrain) || "");
  }
}

function offerCharts(article, id) {
  for (const figure of article.querySelectorAll("figure")) {
    const [heading, { kind }] = [figure.querySelector("h3"), figure.dataset];
    const saveChart = () => download(`${modelPath(id)}/plots/${kind}.svg`, `${id}-${kind}.svg`);
    heading.append(quietButton("SVG", saveChart, { "aria-label": `Save the chart “${heading.textContent}” as SVG` }));
  }
}

export async function comparisonView(models) {
  const [article, names] = await Promise.all([fetchArticle("comparison", { models }), namesByModel()]);
  const saveReport = () => download(`comparison?${new URLSearchParams({ models })}`, "comparison.html");
  const back = element("nav", { class: "tabs" }, element("a", { href: "#/models" }, "← All models"));
  article.querySelector("header").after(toolbar(back, quietButton("Save report", saveReport)));
  for (const heading of article.querySelectorAll("[data-model]")) {
    const letter = heading.querySelector(".letter");
    letter.append(element("a", { href: `#/${modelPath(heading.dataset.model)}` }, letter.firstChild));
    heading.append(...(names.get(heading.dataset.model) ?? []).map(badge));
  }
  return article;
}
