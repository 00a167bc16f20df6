// A model's "New data" tab: whether new rows are like the old, how it scores on them, and retraining.

import { articleIn, json, modelPath, Problem, text } from "./api.js";
import { element, figureTable, filePicker, fill, muted, section } from "./dom.js";
import { announceFailure, isTraining, train } from "./jobs.js";
import { namesOf } from "./manage.js";
import { notice, rowNotices, withFix } from "./notices.js";
import { uploadCard } from "./uploads.js";
import { counted, scoresIn } from "./words.js";

const retrainedOn = new Map(); // from a retrained model's id to its file

/** As `retrainer` in setup.js, for a model that was retrained in this tab. */
export function refitter(id) {
  if (!retrainedOn.has(id)) return null;
  return (fix) => retrainOn(id, retrainedOn.get(id), fix).catch(announceFailure);
}

async function retrainOn(reference, file, options) {
  if (isTraining()) throw new Error("Another training is running. Wait for it, or cancel it.");
  // An option that is not sent keeps the model's own value, so one is cleared by name.
  const cleared = Object.keys(options).filter((option) => options[option] === null);
  const fields = { ...options, reset: [...(options.reset ?? []), ...cleared] };
  const job = await train(`${modelPath(reference)}/retrain`, file, fields);
  if (job) retrainedOn.set(job.model_id, file);
}

export function newData(model, names) {
  if (!model.options) {
    const lead = "This model is from an earlier release, which kept too little of its training. Train it again.";
    return element("div", { class: "new-data" }, section("Check new data, or retrain", lead));
  }
  return element(
    "div",
    { class: "new-data" },
    section(
      "Check new data",
      "See whether new rows are like those it learned from. If they have the real answers too, see how it scores now.",
      uploadCard("Choose a file to check", "Checking…", (upload) => check(model, upload)),
    ),
    section(
      "Retrain",
      "Fit a new model on a newer file, with the same columns and options. This one is kept.",
      retraining(model, names),
    ),
  );
}

async function check(model, { request, again }) {
  const drift = articleIn(await text(`${modelPath(model.id)}/drift`, request({ report: true })));
  const findings = drift.querySelector(".findings");
  const verdict = findings.querySelector(".verdict");
  verdict.querySelector(".aside").replaceWith(drift.querySelector("header p"));
  verdict.after(await scoresNow(model, request, again));
  return element("div", { class: "report" }, findings);
}

async function scoresNow(model, request, again) {
  const title = "Scores on these rows";
  let now;
  try {
    now = await json(`${modelPath(model.id)}/evaluate`, request());
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const target = model.columns.find(({ role }) => role === "target").name;
    const lacksTarget = error.code === "missing_column"; // the check of drift found all the others
    if (lacksTarget) return section(title, `The file has no column ${target}, so there is nothing to score against.`);
    return section(title, "They could not be worked out.", notice(error, again));
  }
  const { validation, train: trained } = model.metrics;
  const before = validation ?? trained;
  const rows = scoresIn(now.metrics).map(({ key, name, write }) => [
    name,
    ...[now.metrics, before, now.baseline].map((scores) => write(scores[key])),
  ]);
  return section(
    title,
    `From ${counted(now.rows.used, "row")} with an answer. Rows that it was trained on flatter it.`,
    figureTable(title, ["Score", "These rows", validation ? "When it was tested" : "In training", "Guessing"], rows),
    rowNotices(now.notices, again),
  );
}

function retraining(model, names) {
  const choices = names.map((name) => new Option(`Move ${name} to the new model, unless it is clearly worse`, name));
  const promoted = element("select", {}, new Option("Leave it with this model", ""), choices);
  const outcome = element("div");

  async function retrain(file, options = {}) {
    const name = promoted.value;
    fill(outcome);
    try {
      if (name && !(await namesOf(model.id)).includes(name))
        throw new Error(`This model is no longer called '${name}'. Reload to see its names.`);
      await retrainOn(name || model.id, file, { ...options, promote: name ? "unless_worse" : "never" });
    } catch (error) {
      if (!outcome.checkVisibility()) announceFailure(error);
      const again = (fix) => retrain(file, withFix(options, fix));
      fill(outcome, notice(error, again));
    }
  }

  return element(
    "div",
    { class: "card stack" },
    names.length > 0 && element("label", { class: "field" }, "Its name", promoted),
    element("div", {}, filePicker("Choose a file to retrain on", retrain)),
    muted("Give it all the rows to learn from, old and new."),
    outcome,
  );
}
