// What can be done to a stored model. Naming and deleting resolve to something true if they happened.
// Each change is one request that says what it expects of the names, so the server refuses one from an outdated page.

import { call, json, jsonBody, modelPath } from "./api.js";
import { ask, orComplain } from "./dialog.js";
import { element, save } from "./dom.js";

const allNames = async () => new Map(Object.entries((await json("names")).names));
const namePath = (name) => `names/${encodeURIComponent(name)}`;
const asKept = (name) => name.normalize("NFKC");

/** From a model's id to its names. */
export async function namesByModel() {
  const byModel = new Map();
  for (const [name, id] of await allNames()) byModel.set(id, [...(byModel.get(id) ?? []), name]);
  return byModel;
}

export const namesOf = async (id) => (await namesByModel()).get(id) ?? [];

/** Through the API rather than by a link, which could not carry the key. */
export const download = orComplain(async (path, filename) => save(await call(path), filename));

export const downloadModel = (id) => download(`${modelPath(id)}/file`, `${id}.json`);

/** The id that has the name now, or "" if it is free. Null if the user will not take it from another model. */
export async function agreedHolder(name, taker) {
  const holder = (await allNames()).get(asKept(name)) ?? "";
  return holder && holder !== taker && !(await confirmMove(name)) ? null : holder;
}

function confirmMove(name) {
  const text = `Another model is called ${name}. Programs that use the name will get this model’s answers instead.`;
  return ask({ title: "Move the name?", text, action: "Move it" });
}

export const nameModel = orComplain(async (id) => {
  const names = await namesOf(id);
  const choices = [...names.map((name) => new Option(`Rename ${name}`, name)), new Option("Add another name", "")];
  const onchange = () => (replaced.form.querySelector("input").value = replaced.value);
  const replaced = element("select", { onchange }, choices);
  const advice = names.length ? "To remove one, rename it to nothing." : "Use letters, digits, - and _.";
  const given = await ask({
    title: names.length ? "This model’s names" : "Name this model",
    text: `Programs can call a model by its name. ${advice}`,
    extra: names.length > 0 && element("label", { class: "field" }, "Change", replaced),
    label: "Name",
    input: { value: names[0], required: names.length === 0, maxlength: 64 },
    action: "Save",
    attempt: (typed) => rename(id, replaced.value, asKept(typed)),
  });
  return given !== null;
});

async function rename(id, old, name) {
  if (name === old) return;
  if (!name) return call(`${namePath(old)}?only_from=${id}`, { method: "DELETE" });
  const holder = await agreedHolder(name, id);
  if (holder === null) throw new Error("The name was left with the other model.");
  await call(namePath(name), {
    method: "PUT",
    body: jsonBody({ model_id: id, only_from: holder, replaces: old || null }),
  });
}

export const deleteModel = orComplain(async ({ id, target }) => {
  const names = await namesOf(id);
  const callers = names.length ? ` Programs that call it as ${names.join(" or ")} will stop working.` : "";
  const query = new URLSearchParams(names.map((name) => ["name", name]));
  return ask({
    title: "Delete this model?",
    text: `The model that predicts ${target} will be gone for good.${callers}`,
    action: "Delete",
    danger: true,
    attempt: () => call(`${modelPath(id)}?${query}`, { method: "DELETE" }),
  });
});

/** Whether a file starts as a saved model does. No table starts so. */
export const isSavedModel = async (file) => /^\s*\{\s*"\w+"\s*:/.test(await file.slice(0, 200).text());

export const importModel = orComplain(async (file) => {
  if (!(await isSavedModel(file))) {
    const text = `${file.name} is not a file that “Save model” made. If it is a table, choose it under Train.`;
    return ask({ title: "That is not a saved model", text });
  }
  location.hash = `#/${modelPath((await json("models", { body: file })).id)}`;
});
