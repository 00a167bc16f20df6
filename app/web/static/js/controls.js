// The training form's controls. Each is named after its option, and the folded ones that are set are listed in view.

import { button, byId, fill } from "./dom.js";
import { readNumber, typedNumber } from "./numbers.js";

const form = byId("setup");
const controls = new Map([...form.querySelectorAll("[name]")].map((control) => [control.name, control]));
const offered = new Map(); // from a menu to the columns that it lists
const isNumber = (control) => "number" in control.dataset;

/** What the page calls an option, if it has a control for it. */
export const titleOf = (option) => controls.get(option)?.labels[0].firstChild.textContent.trim();

/** And one of its values. */
export function choiceOf(option, value) {
  const choices = [...(controls.get(option)?.options ?? [])];
  return choices.find((choice) => choice.value === String(value))?.text ?? String(value);
}

export function renderControls(draft) {
  for (const [option, control] of controls) {
    const unset = control.dataset.columns;
    if (unset !== undefined) offerColumns(control, unset, draft.columns);
    const isBeingTyped = control.tagName === "INPUT" && (control === document.activeElement || !control.validity.valid);
    if (!isBeingTyped) control.value = shownValue(control, draft.value(option));
    if (control.selectedIndex === -1) control.selectedIndex = 0; // a fix has spelt out the default, as in solver=auto
  }
  controls.get("shape").disabled = draft.mustBeStraight;
  byId("why-straight").hidden = !draft.mustBeStraight;
  const folded = [...controls.values()].filter((control) => byId("more").contains(control));
  fill(byId("chosen"), folded.filter((control) => control.value !== "").map(chip));
}

function offerColumns(control, unset, columns) {
  if (offered.get(control) === columns) return; // or a menu could be refilled just as it opens
  offered.set(control, columns);
  const choices = columns.map(({ name }) => new Option(name, name));
  fill(control, unset ? new Option(unset, "") : null, choices);
  control.disabled = columns.length === 0;
}

const shownValue = (control, value) => (isNumber(control) && value !== null ? typedNumber(value) : (value ?? ""));

function chip(control) {
  const text = `${titleOf(control.name)}: ${choiceOf(control.name, control.value)}`;
  function clear() {
    control.value = "";
    control.dispatchEvent(new Event("change"));
    byId("more").firstElementChild.focus();
  }
  return button(text, clear, { class: "chip", "aria-label": `Clear “${text}”` });
}

/** Calls `onchange(option, value, altersRows)`. A number that cannot be read stops the form instead. */
export function whenChanged(onchange) {
  for (const [option, control] of controls) {
    control.addEventListener("input", () => control.setCustomValidity(""));
    control.addEventListener("change", () => {
      control.setCustomValidity("");
      onchange(option, valueOf(control), "columns" in control.dataset);
    });
  }
}

function valueOf(control) {
  const text = control.tagName === "INPUT" ? control.value.trim() : control.value;
  if (!text || !isNumber(control)) return text || null;
  if (text === control.dataset.number) return text; // the one word that it also takes
  try {
    return readNumber(text);
  } catch (error) {
    control.setCustomValidity(error.message);
    return null;
  }
}

// A browser cannot point at a wrong number while its field is folded away.
form.addEventListener("invalid", () => (byId("more").open = true), true);
