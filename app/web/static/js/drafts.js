// The drafts that this tab remembers: the one in the form, and the one behind each job and model.

import { Draft } from "./draft.js";
import { keep, kept, keptFile, stampOf } from "./kept.js";

const made = new Map(); // from the id of a job or a model

export const keepChoices = ({ file, options }) => keep("choices", { filename: file.name, options });

/** A file that is chosen again, perhaps mended, gets the choices that it had. */
export function draftFor(file) {
  const choices = kept("choices");
  return new Draft(file, choices?.filename === file.name ? choices.options : undefined);
}

export function noteOrigin(id, draft) {
  if (!draft) return;
  made.set(id, draft);
  keep(`origin-${id}`, { stamp: stampOf(draft.file), options: draft.options });
}

/** The draft behind a job or a model, if this tab still has its file. */
export function originOf(id) {
  if (made.has(id)) return made.get(id);
  const origin = kept(`origin-${id}`);
  const file = origin && keptFile();
  return file && stampOf(file) === origin.stamp ? new Draft(file, origin.options) : null;
}
