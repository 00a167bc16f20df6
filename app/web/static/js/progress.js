// A progress bar with a Cancel button, for one piece of work at a time.

import { button, element } from "./dom.js";

export class Progress {
  #label = element("span", { role: "status" });
  #bar = element("progress", { "aria-label": "Progress" });
  #controller = null;
  node = element(
    "div",
    { class: "progress", hidden: true },
    this.#label,
    this.#bar,
    button("Cancel", () => this.cancel()),
  );

  /** Runs `work(signal)` in place of any earlier work. Resolves to its result, or to null if it was cancelled. */
  async run(work) {
    this.cancel();
    const controller = (this.#controller = new AbortController());
    this.node.hidden = false;
    try {
      const result = await work(controller.signal);
      return controller.signal.aborted ? null : result;
    } catch (error) {
      if (controller.signal.aborted) return null;
      throw error;
    } finally {
      if (this.#controller === controller) this.node.hidden = true;
    }
  }

  cancel() {
    this.#controller?.abort();
  }

  /** Without a fraction, the bar only shows that something is going on. */
  show(text, fraction) {
    if (this.#label.textContent !== text) this.#label.textContent = text; // or a screen reader would repeat it
    if (fraction === undefined) this.#bar.removeAttribute("value");
    else this.#bar.value = fraction;
  }

  /** A handler for an upload's progress, which says `then` once the file has gone. */
  uploading(then) {
    this.show("Sending the file…", 0);
    return (fraction) => (fraction < 1 ? this.show("Sending the file…", fraction) : this.show(then));
  }
}
