// The first view: choose a file, check how it was read, and train.

import { call, formBody, json } from "./api.js";
import { columnRows } from "./columns.js";
import { orComplain } from "./dialog.js";
import { byId, fill, focusOn, whenPicked } from "./dom.js";
import { Draft } from "./draft.js";
import { train } from "./jobs.js";
import { merged, notice } from "./notices.js";
import { Progress } from "./progress.js";
import { counted } from "./words.js";

const form = byId("setup");
const startButton = byId("start");
const controls = [...form.querySelectorAll("[name]")];
const READING = [...byId("reading").elements].map((control) => control.name);
const progress = new Progress();
const trained = new Map(); // from a model's id to the file and options that made it

let draft = null;
let reading = Promise.resolve();

export function useFile(file) {
  draft = new Draft(file);
  location.hash = "#/";
  reading = inspect();
  startButton.focus();
}

/** A function that trains a model again with a fix, if this tab still has its file. */
export function retrainer(modelId) {
  if (!trained.has(modelId)) return null;
  return (fix) => {
    const { file, inspection, options } = trained.get(modelId);
    draft = Object.assign(new Draft(file), { inspection, options: structuredClone(options) });
    location.hash = "#/";
    change(fix);
    start();
  };
}

function change(fix) {
  draft.apply(fix);
  const otherColumns = ["sheet", "header_row", "encoding", "delimiter"].some((name) => name in fix);
  if (otherColumns) draft.options.types = {};
  if (["types", ...READING].some((name) => name in fix)) reading = inspect();
}

/**
 * Runs one step under the progress bar. A failure is shown, and resolves to null as a cancellation does.
 * `afterFix` is what follows a click on one of the failure's fixes.
 */
async function attempt(work, afterFix = render) {
  draft.problem = null;
  render();
  try {
    return await progress.run(work);
  } catch (error) {
    draft.problem = Object.assign(error, { afterFix });
    render();
    focusOn(form.querySelector(".notice.error"));
    return null;
  }
}

async function inspect() {
  const options = Object.fromEntries(["types", ...READING].map((name) => [name, draft.options[name]]));
  const body = formBody(draft.file, options);
  const inspection = await attempt((signal) =>
    json("inspect", { body, signal, onUpload: progress.uploading(`Reading ${draft.file.name}…`) }),
  );
  if (inspection) {
    draft.inspected(inspection);
    render();
  }
  return inspection;
}

async function start() {
  if (startButton.ariaDisabled) return;
  startButton.ariaDisabled = "true"; // `disabled` would take the keyboard's focus away
  const own = draft;
  const wasReading = !progress.node.hidden;
  if (((await reading) || !wasReading) && own === draft) {
    const made = { file: draft.file, inspection: draft.inspection, options: structuredClone(draft.options) };
    const modelId = await attempt((signal) => train(draft.file, draft.fields, progress, signal), start);
    if (modelId) trained.set(modelId, made);
    if (modelId && !byId("train").hidden) location.hash = `#/models/${modelId}`;
  }
  startButton.ariaDisabled = null;
  if (progress.node.contains(document.activeElement) || document.activeElement === document.body) startButton.focus();
}

function fix(changes, remark) {
  change(changes);
  (remark.afterFix ?? render)();
}

function render() {
  byId("welcome").hidden = draft !== null;
  form.hidden = draft === null;
  if (!draft) return;
  const focused = document.activeElement.id;
  fill(byId("filename"), draft.file.name);
  fill(byId("source"), draft.inspection ? summary(draft.inspection) : "Not read yet");
  controls.forEach(renderControl);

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

function renderControl(control) {
  const unset = control.dataset.columns;
  if (unset !== undefined) {
    const options = draft.columns.map(({ name }) => new Option(name, name));
    fill(control, unset ? new Option(unset, "") : null, options);
  }
  const typing = control === document.activeElement && control.tagName === "INPUT";
  if (!typing) control.value = draft.options[control.name] ?? "";
}

function summary({ rows, columns, source }) {
  const how = [source.sheet && `sheet ${source.sheet}`, source.encoding].filter(Boolean);
  return [counted(rows.read, "row"), counted(columns.length, "column"), ...how].join(" · ");
}

function restart() {
  progress.cancel();
  draft = null;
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
for (const control of controls) {
  control.addEventListener("change", () => {
    change({ [control.name]: control.value || null });
    if ("columns" in control.dataset) render(); // only these alter the rows, and new rows would swallow a click
  });
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
// A browser cannot point at a wrong number while its field is folded away.
form.addEventListener("invalid", () => (byId("more").open = true), true);
