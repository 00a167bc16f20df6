// What can be done to a stored model. Naming and deleting resolve to something true if they happened.

import { call, json, jsonBody, modelPath } from "./api.js";
import { ask, orComplain } from "./dialog.js";
import { save } from "./dom.js";

/** From a model's id to its names. */
export async function namesByModel() {
  const byModel = new Map();
  for (const [name, id] of Object.entries((await json("names")).names))
    byModel.set(id, [...(byModel.get(id) ?? []), name]);
  return byModel;
}

/** Through the API rather than by a link, which could not carry the key. */
export const download = orComplain(async (path, filename) => save(await call(path), filename));

export const downloadModel = (id) => download(`${modelPath(id)}/file`, `${id}.json`);

const dropNames = (names) => Promise.all(names.map((name) => call(`names/${encodeURIComponent(name)}`, { method: "DELETE" })));

export async function nameModel(id, names) {
  const [old] = names;
  const given = await ask({
    title: old ? "Rename this model" : "Name this model",
    text: `Programs can call a model by its name. ${old ? "Leave it empty for no name." : "Use letters, digits, - and _."}`,
    label: "Name",
    input: { value: old, required: !old, maxlength: 64 },
    action: "Save",
    async attempt(typed) {
      const name = typed.normalize("NFKC"); // as the server keeps it
      if (name && !(await claim(name, id))) throw new Error("The name was left with the other model.");
      if (old && name !== old) await dropNames([old]);
    },
  });
  return given !== null;
}

async function claim(name, id) {
  const { names } = await json("names");
  const text = `Another model is called ${name}. Programs that use the name will get this model’s answers instead.`;
  const taken = Object.hasOwn(names, name) && names[name] !== id;
  if (taken && !(await ask({ title: "Move the name?", text, action: "Move it" }))) return false;
  await call(`names/${encodeURIComponent(name)}`, { method: "PUT", body: jsonBody({ model_id: id }) });
  return true;
}

export function deleteModel({ id, target }, names) {
  const callers = names.length ? ` Programs that call it as ${names.join(" or ")} will stop working.` : "";
  return ask({
    title: "Delete this model?",
    text: `The model that predicts ${target} will be gone for good.${callers}`,
    action: "Delete",
    danger: true,
    async attempt() {
      // Asked afresh: a name that has since moved to another model is not ours to drop.
      const current = (await namesByModel()).get(id) ?? [];
      await dropNames(current.filter((name) => names.includes(name)));
      await call(modelPath(id), { method: "DELETE" });
    },
  });
}
