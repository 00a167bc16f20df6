// Predicting a whole file, which comes back in its own separator and decimal mark.

import { json, modelPath, reply } from "./api.js";
import { save } from "./dom.js";
import { notice } from "./notices.js";
import { uploadCard } from "./uploads.js";
import { counted } from "./words.js";

/** `asked()` gives the options of a prediction, as the form has them now. */
export function scoring(model, asked) {
  return uploadCard("Choose a file to predict", "Predicting…", async ({ file, options, request, again }) => {
    let scored;
    try {
      scored = await reply(`${modelPath(model.id)}/predict`, request({ ...asked(), keep_format: true }));
    } catch (error) {
      if (error.code === "missing_column") error.fixes ??= await otherSheets(request, options.sheet);
      throw error;
    }
    const filename = `${file.name.replace(/\.[^.]*(\.gz)?$/, "")}-predictions.csv`;
    save(scored.response, filename);
    const sheet = decodeURIComponent(scored.getResponseHeader("Fitline-Sheet") ?? "");
    const fixes = sheet ? await otherSheets(request, sheet) : [];
    return notice({ message: summary(scored, sheet, filename), fixes }, again);
  });
}

function summary(scored, sheet, filename) {
  const [rows, skipped] = ["Scored", "Skipped"].map((kind) => Number(scored.getResponseHeader(`Fitline-Rows-${kind}`)));
  const where = sheet ? ` of the sheet '${sheet}'` : "";
  const passed = skipped ? ` Passed over ${counted(skipped, "line")} of titles, totals, notes or nothing.` : "";
  const saved = `Saved as '${filename}'. Its last column flags any row whose answer is less sure.`;
  return `Predicted ${counted(rows, "row")}${where}.${passed} ${saved}`;
}

/** A fix for each of a workbook's other sheets. They are an extra, so a failure to list them is not shown. */
async function otherSheets(request, sheet) {
  // Only a reading that is left to choose a sheet lists the others, and it may choose another than the model did.
  const inspection = await json("inspect", request({ sheet: null })).catch(() => null);
  const others = inspection?.notices.find(({ code }) => code === "other_sheets")?.fixes;
  return others && [{ sheet: inspection.source.sheet }, ...others].filter((fix) => fix.sheet !== sheet);
}
