// What the page adds to a model's report: buttons for fixes and charts, curves on demand, and costs to try.

import { modelPath, text } from "./api.js";
import { element, fill, muted, quietButton } from "./dom.js";
import { download } from "./manage.js";
import { fixButtons, notice } from "./notices.js";
import { readNumber, typedNumber } from "./numbers.js";
import { reworded } from "./rewording.js";
import { number } from "./words.js";

const EXTENSIONS = [
  ["", "No further than the rows"],
  ["0.25", "By a quarter of their range"],
  ["1", "By as much again"],
];

export function rewordNotices(article) {
  for (const message of article.querySelectorAll("[data-message]")) fill(message, reworded(message.textContent));
}

export function offerFixes(article, retrain) {
  for (const each of retrain ? article.querySelectorAll("[data-fixes]") : []) {
    each.after(fixButtons(JSON.parse(each.dataset.fixes), retrain) || "");
  }
}

export function offerCharts(article, { id, columns }) {
  for (const figure of article.querySelectorAll("figure")) offerSaving(figure, id);
  // A report holds the curves of only the strongest columns.
  for (const place of article.querySelectorAll("[data-plot]")) {
    place.closest("details").addEventListener("toggle", () => drawEffect(place, id), { once: true });
  }
  const fit = article.querySelector("[data-kind=fit]");
  if (fit && columns.find(({ role }) => role === "feature").type !== "category") offerExtending(fit, id);
}

function plotPath(id, { kind, extend }) {
  return `${modelPath(id)}/plots/${kind}.svg${extend ? `?extend=${extend}` : ""}`;
}

async function fetchChart(path) {
  const chart = new DOMParser().parseFromString(await text(path), "text/html").querySelector("svg");
  return { chart, caption: chart.querySelector("desc").textContent };
}

function offerSaving(figure, id) {
  const heading = figure.querySelector("h3");
  const saveChart = () => download(plotPath(id, figure.dataset), `${id}-${figure.dataset.kind}.svg`);
  heading.append(quietButton("SVG", saveChart, { "aria-label": `Save the chart “${heading.textContent}” as SVG` }));
}

async function drawEffect(place, id) {
  const kind = place.dataset.plot;
  fill(place, muted("Drawing…"));
  try {
    const { chart, caption } = await fetchChart(plotPath(id, { kind }));
    const parts = [element("h3", {}, chart.getAttribute("aria-label")), chart, element("figcaption", {}, caption)];
    const figure = element("figure", { "data-kind": kind }, parts);
    offerSaving(figure, id);
    fill(place, figure);
  } catch (error) {
    const again = () => drawEffect(place, id);
    fill(place, notice(error, again));
  }
}

function offerExtending(figure, id) {
  const choices = EXTENSIONS.map(([share, name]) => new Option(name, share));
  const menu = element("select", { onchange: redraw }, choices);
  const complaint = element("div");
  figure.append(element("label", { class: "field" }, "Extend the line", menu), complaint);

  async function redraw() {
    const extend = menu.value;
    fill(complaint);
    try {
      const { chart, caption } = await fetchChart(plotPath(id, { kind: "fit", extend }));
      if (menu.value !== extend) return; // a later choice will draw its own
      figure.dataset.extend = extend;
      figure.querySelector("svg").replaceWith(chart);
      fill(figure.querySelector("figcaption"), caption);
    } catch (error) {
      fill(complaint, notice(error, redraw));
    }
  }
}

/** Two fields that price the mistakes in the table of thresholds. */
export function offerCosts(article, model) {
  const table = article.querySelector("table.thresholds");
  if (!table) return;
  const titles = { false_positive: "Cost of a false alarm", false_negative: "Cost of a missed case" };
  const inputs = Object.keys(titles).map((key) =>
    element("input", { inputmode: "decimal", value: typedNumber(model.options?.costs?.[key] ?? 1), oninput: price }),
  );
  const labels = Object.values(titles).map((title, at) => element("label", { class: "field" }, title, inputs[at]));
  const complaint = element("div", { role: "status" });
  const rows = [...table.tBodies[0].rows];

  function price() {
    try {
      const [alarm, miss] = inputs.map((input) => readNumber(input.value));
      const costs = rows.map(({ dataset }) => alarm * dataset.falseAlarms + miss * dataset.missed);
      const tagOf = (cost) => (cost === Math.min(...costs) ? "mark" : "span");
      rows.forEach((row, at) => fill(row.lastElementChild, element(tagOf(costs[at]), {}, number(costs[at], 3))));
      fill(complaint);
    } catch (error) {
      for (const row of rows) fill(row.lastElementChild, "–");
      fill(complaint, muted(error.message));
    }
  }
  table.parentNode.before(element("div", { class: "inputs costs" }, labels), complaint);
}
