// The training that is under way. It is shown over every view, and outlasts a reload or a cut in the network.

import { formBody, json, modelPath, Problem } from "./api.js";
import { button, byId, element, fill, quietButton } from "./dom.js";
import { keep, kept } from "./kept.js";
import { notice } from "./notices.js";
import { Progress } from "./progress.js";

const STAGES = {
  reading: "Reading the table…",
  encoding: "Preparing the columns…",
  fitting: "Fitting the model…",
  scoring: "Scoring it…",
  validating: "Testing it on unseen rows…",
};
const RETRY_PAUSE = 1000; // milliseconds

const progress = new Progress();
const outcome = element("div", { role: "status" });
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const isUnfinished = (job) => job.status === "queued" || job.status === "running";

export const isTraining = () => !progress.node.hidden;

/**
 * Sends a file to a route that trains. Resolves to the job if it gave a model, which is then announced.
 * Resolves to null if it was cancelled, and rejects if it failed. `onStart` gets the job as soon as there is one.
 */
export function train(path, file, fields, onStart) {
  return watch(async (signal) => {
    const job = await submit(path, formBody(file, { ...fields, background: true }), signal);
    keep("job", job.id);
    onStart?.(job);
    return job.id;
  });
}

/** As `train`, for the training that this tab was following when it was reloaded, if any. */
export async function resumeTraining() {
  const id = kept("job");
  return id && watch(() => id);
}

export function announceFailure(error) {
  announce(notice(new Problem({ detail: `The training failed. ${error.message}` })));
}

export const dismissOutcome = () => fill(outcome);

async function watch(begin) {
  dismissOutcome();
  let [job, failure, wasCancelled] = [null, null, false];
  await progress.run(async (signal) => {
    try {
      job = await follow(await begin(signal), signal);
    } catch (error) {
      if (error !== signal.reason) failure = error; // also after Cancel, which must then not pass for confirmed
    }
    wasCancelled = signal.aborted;
  });
  if (failure) throw failure;
  if (job?.status === "succeeded") {
    announceModel(job, wasCancelled);
    dispatchEvent(new Event("trained"));
    return { ...job, wasCancelled };
  }
  if (job?.status === "failed" && !wasCancelled) throw new Problem(job.error);
  const who = wasCancelled ? "The training was cancelled." : "Someone else cancelled the training.";
  announce(notice({ message: `${who} No model was kept.` }));
  return null;
}

async function submit(path, body, signal) {
  const upload = new AbortController();
  const show = progress.uploading("Starting…");
  // Once the whole file has gone, a job may exist; its id is needed to cancel it, so the reply is awaited.
  let isSent = false;
  signal.addEventListener("abort", () => isSent || upload.abort());
  const onUpload = (fraction) => {
    isSent = fraction === 1;
    show(fraction);
  };
  // Until there is a job, a reload would lose the training.
  const confirmLeaving = (event) => event.preventDefault();
  addEventListener("beforeunload", confirmLeaving);
  try {
    return await json(path, { body, signal: upload.signal, onUpload });
  } finally {
    removeEventListener("beforeunload", confirmLeaving);
  }
}

/** Resolves to the finished job. After Cancel it asks the server to stop, whose answer says how the job ended. */
async function follow(id, signal) {
  // Most trainings end within moments, so polls start close together and then spread out.
  for (let wait = 30; ; wait = Math.min(1.4 * wait, 500)) {
    if (signal.aborted) progress.show("Cancelling…");
    const job = await look(id, signal.aborted ? "DELETE" : "GET");
    if (job && !isUnfinished(job)) {
      keep("job", null);
      return job;
    }
    if (job) progress.show(STAGES[job.stage] ?? "Waiting for its turn…", job.progress);
    else progress.show("The server cannot be reached. The training may still be running. Trying again…");
    await pause(job ? wait : RETRY_PAUSE);
  }
}

/** The job, or null if the server gave no answer this time. */
async function look(id, method) {
  try {
    return await json(`jobs/${id}`, { method });
  } catch (error) {
    if (error.isPassing) return null;
    if (error.status === 404) keep("job", null);
    throw error;
  }
}

function announceModel({ model_id: id, promotion }, wasCancelled) {
  const ready = wasCancelled ? "It was too late to cancel: the model was finished, and kept." : "The model is ready.";
  const where = promotion?.promoted ? "moved to it" : "stays where it was";
  const verdict = promotion ? ` The name ${promotion.name} ${where}. ${promotion.reason}` : "";
  const open = () => {
    location.hash = `#/${modelPath(id)}`;
    dismissOutcome();
  };
  announce(notice({ message: ready + verdict }), button("See the result", open));
}

function announce(node, action) {
  node.append(element("div", { class: "actions" }, action, quietButton("Dismiss", dismissOutcome)));
  fill(outcome, node);
}

fill(byId("job"), progress.node, outcome);
