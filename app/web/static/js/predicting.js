// A model's Predict tab: a form for one row, a whole file, and the same call as code.

import { answerView } from "./answer.js";
import { json, jsonBody } from "./api.js";
import { button, element, fill, section } from "./dom.js";
import { field, thresholdField } from "./fields.js";
import { keep, kept } from "./kept.js";
import { notice } from "./notices.js";
import { scoring } from "./scoring.js";
import { Snippets } from "./snippets.js";

const LEVEL = 0.95;
const TYPING_PAUSE = 200; // milliseconds

/** `reference` is what copied code should call the model. */
export function predicting(model, reference) {
  const threshold = model.threshold === null ? null : thresholdField(model);
  function asked() {
    const chosen = threshold?.read() ?? model.threshold;
    if (chosen !== model.threshold) return { threshold: chosen };
    return model.has_intervals ? { interval: LEVEL } : {};
  }
  const snippets = new Snippets();
  return element(
    "div",
    { class: "predicting" },
    section(
      "Try one row",
      "It starts as a typical row, and the answer follows as you type. An empty field counts as a gap.",
      trial(model, threshold, asked, (row) => snippets.show({ model_id: reference, rows: [row], ...asked() })),
    ),
    section(
      "Predict a whole file",
      "It needs the same columns as the form. You get it back as CSV, with the predictions added.",
      scoring(model, asked),
    ),
    section("Call it from code", "This sends the row in the form above.", snippets.node),
  );
}

function trial(model, threshold, asked, onRow) {
  const fields = model.columns.filter(({ role }) => role === "feature" || role === "exposure").map(field);
  const answer = element("div", { class: "card answer stack", "aria-live": "polite" });
  const form = element(
    "form",
    { class: "card inputs", novalidate: true },
    fields.map(({ node }) => node),
    threshold?.node,
    element("div", { class: "actions" }, element("button", { class: "primary" }, "Predict"), button("Reset", reset)),
  );
  const controls = [...form.querySelectorAll("input, select, textarea")];
  kept(`row-${model.id}`)?.forEach((text, place) => (controls[place].value = text));
  let [timer, latest] = [];

  /** From the first keystroke, the answer on show is no longer this row's. */
  function outdate() {
    clearTimeout(timer);
    latest?.abort();
    answer.ariaBusy = "true";
    const texts = controls.map((control) => control.value);
    keep(`row-${model.id}`, texts);
  }

  async function predict() {
    outdate();
    const { signal } = (latest = new AbortController());
    const shown = await answerRow(signal).catch((error) => notice(error, error.canRetry && predict));
    if (signal.aborted) return;
    fill(answer, shown);
    answer.ariaBusy = null;
  }

  async function answerRow(signal) {
    const row = Object.fromEntries(fields.map(({ name, read }) => [name, read()]));
    const options = asked();
    onRow(row);
    const body = jsonBody({ model_id: model.id, rows: [row], explain: true, ...options });
    return answerView(model, await json("predict", { body, signal }), options.threshold ?? model.threshold);
  }

  function reset() {
    form.reset();
    predict();
  }

  form.addEventListener("input", () => {
    outdate();
    timer = setTimeout(predict, TYPING_PAUSE);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    predict().then(() => answer.scrollIntoView({ block: "nearest" }));
  });
  predict();
  return element("div", { class: "trial" }, form, answer);
}
