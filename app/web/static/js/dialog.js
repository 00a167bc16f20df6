// The one modal question. The browser's <dialog> keeps the focus inside it, closes it on Escape and restores the focus.

import { button, element, muted } from "./dom.js";

/**
 * Resolves to the text that was entered (true if there is no `input`), or to null if the user backs out.
 * `attempt(text)` runs first; if it throws, the dialog stays open and shows why. `extra` goes above the input.
 */
export function ask({ title, text, extra, label, input, action, danger = false, attempt = () => {} }) {
  const field = input && element("input", { autocomplete: "off", spellcheck: "false", autofocus: true, ...input });
  const complaint = element("p", { class: "notice error", role: "alert", hidden: true });
  const dialog = element("dialog", { "aria-label": title });
  let answer = null;

  async function onsubmit(event) {
    event.preventDefault();
    if (!confirm || confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true"; // a second click must not send it twice
    const given = field ? field.value.trim() : true;
    try {
      await attempt(given);
      answer = given;
      dialog.close();
    } catch (error) {
      Object.assign(complaint, { hidden: false, textContent: error.message });
    }
    confirm.ariaDisabled = null;
  }

  const confirm = action && element("button", { class: danger ? "primary danger" : "primary" }, action);
  const cancel = button(action ? "Cancel" : "Close", () => dialog.close(), { autofocus: !field });
  const labelled = field && element("label", { class: "field" }, label, field);
  const question = [element("h2", {}, title), muted(text), extra, labelled];
  dialog.append(
    element("form", { onsubmit }, question, complaint, element("div", { class: "actions" }, confirm, cancel)),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(answer);
    });
  });
}

/** Wraps a button's work, so that a failure is shown rather than lost. */
export const orComplain =
  (work) =>
  (...given) =>
    work(...given).catch((error) => ask({ title: "That did not work", text: error.message }));
