// The first view: choose a file, check how it was read, and train.

import { call, formBody, json, modelPath, Problem } from "./api.js";
import { columnRows } from "./columns.js";
import { renderControls, titleOf, whenChanged } from "./controls.js";
import { orComplain } from "./dialog.js";
import { byId, fill, focusOn, whenPicked } from "./dom.js";
import { draftFor, keepChoices, noteOrigin, originOf } from "./drafts.js";
import { announceFailure, dismissOutcome, isTraining, resumeTraining, train } from "./jobs.js";
import { keep, keepFile, kept, keptFile } from "./kept.js";
import { agreedHolder } from "./manage.js";
import { merged, notice } from "./notices.js";
import { Progress } from "./progress.js";
import { optionAtFault } from "./rewording.js";
import { counted } from "./words.js";

const form = byId("setup");
const startButton = byId("start");
const progress = new Progress();

let draft = null;
let reading = Promise.resolve();

export function useFile(file) {
  show(draftFor(file));
  location.hash = "#/";
  read();
  startButton.focus();
}

function show(next) {
  if (next.file !== draft?.file) keepFile(next.file);
  draft = next;
}

/** Picks up the form and the training that this tab had when it was reloaded. */
export function resume() {
  const file = keptFile();
  if (file) {
    draft = draftFor(file);
    read();
  } else if (kept("file")) {
    const message = `A reload cannot keep a large file. Choose '${kept("file").name}' again: your choices are kept.`;
    fill(byId("lost-file"), notice({ message }));
  }
  resumeTraining().then((job) => job && noteOrigin(job.model_id, originOf(job.id)), announceFailure);
}

/** A function that trains a model again with a fix, if this tab still has its file. */
export function retrainer(modelId) {
  const origin = originOf(modelId);
  if (!origin) return null;
  return (fix) => {
    show(origin.copy());
    location.hash = "#/";
    change(fix);
    render();
    start();
  };
}

function change(fix) {
  const before = JSON.stringify(draft.reading);
  draft.apply(fix);
  keepChoices(draft);
  // Even back to what was read, since a reading that is under way would then replace it.
  if (JSON.stringify(draft.reading) !== before || (!draft.isRead && progress.node.hidden)) read();
}

/** Brings the preview up to date with the options, in place of any reading that is under way. */
function read() {
  const own = draft;
  own.problem = null;
  render();
  const current = progress
    .run(async (signal) => {
      while (!own.isRead) await inspect(own, signal);
      return true;
    })
    .then((isDone) => {
      if (current !== reading || own !== draft) return;
      if (isDone) render();
      else if (own.inspection) complain(new Problem({ detail: "The reading was cancelled.", fixes: [{}] }), render);
      else restart();
    })
    .catch((error) => own === draft && complain(error, render));
  reading = current;
}

async function inspect(own, signal) {
  const options = own.nextReading;
  const onUpload = progress.uploading(`Reading ${own.file.name}…`);
  const inspection = await json("inspect", { body: formBody(own.file, options), signal, onUpload });
  signal.throwIfAborted();
  own.inspected(inspection, options);
}

/** `afterFix` is what follows a click on one of the error's fixes. */
function complain(error, afterFix) {
  const option = optionAtFault(error);
  const canBeCleared = option === "costs" || (option !== "target" && titleOf(option) && draft.options[option]);
  if (canBeCleared) error.fixes ??= [{ [option]: null }];
  draft.problem = Object.assign(error, { afterFix });
  render();
  focusOn(form.querySelector(".notice.error"));
}

async function start() {
  if (startButton.ariaDisabled) return;
  if (isTraining()) return complain(new Problem({ detail: "Another training is running. Wait for it, or cancel it." }));
  startButton.ariaDisabled = "true"; // `disabled` would take the keyboard's focus away
  const own = draft;
  if (!own.isRead && progress.node.hidden) read();
  while (!progress.node.hidden) await reading;
  if (own === draft && own.isRead) await trainDraft(own);
  startButton.ariaDisabled = null;
  if (byId("job").contains(document.activeElement) || document.activeElement === document.body) startButton.focus();
}

async function trainDraft(own) {
  own.problem = null;
  render();
  const sent = own.copy();
  const isInView = () => own === draft && !byId("train").hidden;
  try {
    // The server moves the name only from this holder, however long the training takes.
    const holder = sent.options.name ? await agreedHolder(sent.options.name) : undefined;
    if (holder === null) return;
    const fields = { ...sent.fields, only_from: holder === "" ? "none" : holder };
    const job = await train("train", sent.file, fields, ({ id }) => noteOrigin(id, sent));
    if (!job) return;
    noteOrigin(job.model_id, sent);
    if (job.wasCancelled || job.promotion) return; // its announcement has news, which must stay
    // Someone who has gone on to other work is told, and is not taken away from it.
    const isAwaited = isInView() && JSON.stringify(own.fields) === JSON.stringify(sent.fields);
    if (!isAwaited) return;
    dismissOutcome();
    location.hash = `#/${modelPath(job.model_id)}`;
  } catch (error) {
    if (!isInView()) announceFailure(error);
    if (own === draft) complain(error, start);
  }
}

function fix(changes, remark) {
  change(changes.target ? { ...changes, log: null } : changes);
  (remark.afterFix ?? render)();
}

function render() {
  byId("welcome").hidden = draft !== null;
  form.hidden = draft === null;
  if (!draft) return;
  fill(byId("lost-file"));
  keepChoices(draft);
  const focused = document.activeElement.id;
  fill(byId("filename"), draft.file.name);
  fill(byId("source"), draft.inspection ? summary(draft.inspection) : "Not read yet");
  renderControls(draft);

  const { problem } = draft;
  const notices = draft.inspection?.notices ?? [];
  const repeated = (other) => other.code === problem?.code && other.column === problem?.column;
  const remarks = [...(problem ? [problem] : []), ...merged(notices.filter((other) => !repeated(other)))];
  const general = remarks.filter((remark) => !draft.columns.some((column) => column.name === remark.column));
  fill(
    byId("messages"),
    general.map((remark) => notice(remark, (changes) => fix(changes, remark))),
  );

  const table = form.querySelector(".columns");
  byId("preview").hidden = !draft.inspection;
  fill(table, table.tHead, columnRows(draft, remarks, { change: render, retype: change, fix }));
  if (focused) byId(focused)?.focus({ preventScroll: true }); // the rows are new, and the keyboard keeps its place
}

function summary({ rows, columns, source }) {
  const how = [source.sheet && `sheet ${source.sheet}`, source.encoding].filter(Boolean);
  return [counted(rows.read, "row"), counted(columns.length, "column"), ...how].join(" · ");
}

function restart() {
  progress.cancel();
  draft = null;
  keep("file", null);
  render();
  document.querySelector("[data-pick]").focus();
}

async function useExample(name) {
  useFile(new File([await call(`static/examples/${name}`)], name));
}

byId("more").before(progress.node);
byId("restart").addEventListener("click", restart);
whenPicked(byId("file"), useFile);
document.querySelector("[data-pick]").addEventListener("click", () => byId("file").click());
for (const example of document.querySelectorAll("[data-example]")) {
  example.addEventListener(
    "click",
    orComplain(() => useExample(example.dataset.example)),
  );
}
whenChanged((option, value, altersRows) => {
  change({ [option]: value });
  if (altersRows) render();
  else renderControls(draft); // new rows would swallow the click that took the focus from a field
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
