// Predicting a whole file, which comes back in its own separator and decimal mark.

import { json, modelPath, reply } from "./api.js";
import { save } from "./dom.js";
import { notice } from "./notices.js";
import { uploadCard } from "./uploads.js";
import { counted } from "./words.js";

/** `asked()` gives the options of a prediction, as the form has them now. */
export function scoring(model, asked) {
  return uploadCard("Choose a file to predict", "Predicting…", async ({ file, request, again }) => {
    let scored;
    try {
      scored = await reply(`${modelPath(model.id)}/predict`, request({ ...asked(), keep_format: true }));
    } catch (error) {
      if (error.code === "missing_column") error.fixes ??= await otherSheets(request);
      throw error;
    }
    const filename = `${file.name.replace(/\.[^.]*(\.gz)?$/, "")}-predictions.csv`;
    save(scored.response, filename);
    const sheet = scored.getResponseHeader("Fitline-Sheet");
    return notice({ message: summary(scored, sheet, filename), fixes: sheet && (await otherSheets(request)) }, again);
  });
}

function summary(scored, sheet, filename) {
  const [rows, skipped] = ["Scored", "Skipped"].map((kind) => Number(scored.getResponseHeader(`Fitline-Rows-${kind}`)));
  const where = sheet ? ` of the sheet '${decodeURIComponent(sheet)}'` : "";
  const passed = skipped ? ` Passed over ${counted(skipped, "line")} of titles, totals, notes or nothing.` : "";
  const saved = `Saved as '${filename}'. Its last column flags any row whose answer is less sure.`;
  return `Predicted ${counted(rows, "row")}${where}.${passed} ${saved}`;
}

/** A fix for each of a workbook's other sheets. They are an extra, so a failure to list them is not shown. */
async function otherSheets(request) {
  const inspection = await json("inspect", request()).catch(() => null);
  return inspection?.notices.find(({ code }) => code === "other_sheets")?.fixes;
}
