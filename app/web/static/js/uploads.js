// A card that takes a file, works on it under a progress bar, and shows what came of it.

import { formBody } from "./api.js";
import { element, filePicker, fill, muted } from "./dom.js";
import { notice, withFix } from "./notices.js";
import { Progress } from "./progress.js";

/**
 * `work({ file, options, request, again })` resolves to what to show. `request(fields)` gives the options of a call
 * that sends the file; `again(fix)` repeats the work with changed options, as the buttons of an error do.
 */
export function uploadCard(title, busyText, work) {
  const progress = new Progress();
  const outcome = element("div", { class: "stack", "aria-live": "polite" }, muted("Or drop it on this page."));
  let latest = 0;

  async function run(file, options = {}) {
    const turn = ++latest;
    const again = (fix) => run(file, withFix(options, fix));
    const begin = (signal) => {
      const request = (fields) => ({
        body: formBody(file, { ...options, ...fields }),
        signal,
        onUpload: progress.uploading(busyText),
      });
      return work({ file, options, request, again });
    };
    fill(outcome);
    const shown = await progress.run(begin).catch((error) => notice(error, again));
    if (turn === latest) fill(outcome, shown ?? notice({ message: "Cancelled." }));
  }

  const picker = element("div", {}, filePicker(title, run));
  const onfiledrop = (event) => run(event.detail);
  return element("div", { class: "card stack takes-files", onfiledrop }, picker, progress.node, outcome);
}
