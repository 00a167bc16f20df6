// A model's Predict tab: a form for one row, a whole file, and the same call as code.

import { answerView } from "./answer.js";
import { call, formBody, json, jsonBody, modelPath } from "./api.js";
import { button, element, filePicker, fill, muted, save, section } from "./dom.js";
import { field } from "./fields.js";
import { notice, withFix } from "./notices.js";
import { Progress } from "./progress.js";
import { Snippets } from "./snippets.js";

const LEVEL = 0.95;
const TYPING_PAUSE = 200; // milliseconds

/** `reference` is what copied code should call the model. */
export function predicting(model, reference) {
  const asked = model.has_intervals ? { interval: LEVEL } : {};
  const snippets = new Snippets();
  return element(
    "div",
    { class: "predicting" },
    section(
      "Try one row",
      "It starts as a typical row, and the answer follows as you type. An empty field counts as a gap.",
      trial(model, asked, (row) => snippets.show({ model_id: reference, rows: [row], ...asked })),
    ),
    section(
      "Predict a whole file",
      "It needs the same columns as the form. You get it back as CSV, with the predictions added.",
      scoring(model, asked),
    ),
    section("Call it from code", "This sends the row in the form above.", snippets.node),
  );
}

function trial(model, asked, onRow) {
  const fields = model.columns.filter(({ role }) => role === "feature" || role === "exposure").map(field);
  const answer = element("div", { class: "card answer stack", "aria-live": "polite" });
  const form = element(
    "form",
    { class: "card inputs", novalidate: true },
    fields.map(({ node }) => node),
  );
  form.append(
    element("div", { class: "actions" }, element("button", { class: "primary" }, "Predict"), button("Reset", reset)),
  );
  let [timer, latest] = [];

  async function predict() {
    clearTimeout(timer);
    latest?.abort();
    const { signal } = (latest = new AbortController());
    try {
      const row = Object.fromEntries(fields.map(({ name, read }) => [name, read()]));
      onRow(row);
      const body = jsonBody({ model_id: model.id, rows: [row], explain: true, ...asked });
      const reply = await json("predict", { body, signal });
      if (!signal.aborted) fill(answer, answerView(model, reply));
    } catch (error) {
      if (!signal.aborted) fill(answer, notice(error));
    }
  }

  function reset() {
    form.reset();
    predict();
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(predict, TYPING_PAUSE);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    predict().then(() => answer.scrollIntoView({ block: "nearest" }));
  });
  predict();
  return element("div", { class: "trial" }, form, answer);
}

function scoring(model, asked) {
  const progress = new Progress();
  const outcome = element("div", { role: "status" }, muted("Or drop it on this page."));

  async function score(file, options = asked) {
    const filename = `${file.name.replace(/\.[^.]*(\.gz)?$/, "")}-predictions.csv`;
    const send = (signal) =>
      call(`${modelPath(model.id)}/predict`, {
        body: formBody(file, options),
        signal,
        onUpload: progress.uploading("Predicting…"),
      });
    fill(outcome);
    try {
      const scored = await progress.run(send);
      if (!scored) return;
      save(scored, filename);
      fill(
        outcome,
        notice({ message: `Saved as ${filename}. Its last column flags any row whose answer is less sure.` }),
      );
    } catch (error) {
      fill(
        outcome,
        notice(error, (fix) => score(file, withFix(options, fix))),
      );
    }
  }

  const picker = element("div", {}, filePicker("Choose a file to predict", score));
  return element(
    "div",
    { class: "card scoring stack", onfiledrop: (event) => score(event.detail) },
    picker,
    progress.node,
    outcome,
  );
}
