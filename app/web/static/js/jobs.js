// Training as a background job, followed until it ends.

import { call, formBody, json, Problem } from "./api.js";

const STAGES = {
  reading: "Reading the table…",
  encoding: "Preparing the columns…",
  fitting: "Fitting the model…",
  scoring: "Scoring it…",
  validating: "Testing it on unseen rows…",
};

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Resolves to the new model's id. Aborting `signal` stops the upload, or cancels the job. */
export async function train(file, fields, progress, signal) {
  const upload = new AbortController();
  const show = progress.uploading("Starting…");
  // Once the whole file has gone, a job may exist; its id is needed to cancel it, so the reply is awaited.
  let sent = false;
  signal.addEventListener("abort", () => sent || upload.abort());
  const onUpload = (fraction) => {
    sent = fraction === 1;
    show(fraction);
  };
  let job = await json("train", {
    body: formBody(file, { ...fields, background: true }),
    signal: upload.signal,
    onUpload,
  });

  // Most trainings end within moments, so polls start close together and then spread out.
  for (let wait = 30; job.status === "queued" || job.status === "running"; wait = Math.min(1.4 * wait, 500)) {
    if (signal.aborted) return call(`jobs/${job.id}`, { method: "DELETE" });
    progress.show(job.status === "queued" ? "Waiting for its turn…" : (STAGES[job.stage] ?? "Working…"), job.progress);
    await pause(wait);
    job = await json(`jobs/${job.id}`);
  }
  if (job.status !== "succeeded") throw new Problem(job.error ?? { detail: "Someone cancelled this training." });
  return job.model_id;
}
