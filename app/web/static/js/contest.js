// Testing several models on one file, which ranks those whose own tests cannot be compared.

import { json, modelPath } from "./api.js";
import { element, figureTable, section } from "./dom.js";
import { rowNotices } from "./notices.js";
import { uploadCard } from "./uploads.js";
import { counted, scoresIn } from "./words.js";

/** `models` are `{id, letter, mayLeak}`. */
export const contest = (models) =>
  section(
    "Test them all on one file",
    "It needs the real answers, in rows that none of them was trained on: those would flatter it.",
    uploadCard("Choose a file to test on", "Testing…", (upload) => test(models, upload)),
  );

async function test([first, ...others], { request, again }) {
  const pair = (one, other) => json(`${modelPath(one.id)}/evaluate`, request({ against: other.id }));
  // Each is scored beside the first, so on the same rows as it, and with the same weights.
  const replies = [];
  for (const other of others) replies.push(await pair(first, other));
  const entries = [
    { ...first, scores: replies[0].metrics },
    ...others.map((other, place) => ({ ...other, scores: replies[place].against.metrics })),
  ];
  const { score } = replies[0].against;
  // A row that either of a pair cannot score is left out, which shows in the first model's own score.
  const own = entries[0].scores[score];
  const sameRows = replies.every(({ metrics }) => Math.abs(metrics[score] - own) <= 1e-9 * own);
  const sentence = sameRows
    ? await verdict(entries, score, pair, replies)
    : "Some of them could not score every row, so they cannot be ranked on this file.";
  // Other scores depend on a model's own family, threshold or class of interest.
  const rows = scoresIn(entries[0].scores)
    .filter(({ key }) => ["mae", "rmse", "log_loss", "auc"].includes(key))
    .map(({ key, name, write }) => [name, ...entries.map(({ scores }) => write(scores[key]))]);
  return [
    element("p", {}, element("strong", {}, sentence)),
    figureTable("Scores on this file", ["Score", ...entries.map(({ letter }) => letter)], rows),
    rowNotices(replies[0].notices, again),
  ];
}

async function verdict(entries, score, pair, replies) {
  const [best, second] = entries.toSorted((a, b) => (a.scores[score] ?? Infinity) - (b.scores[score] ?? Infinity));
  const places = [best, second].map((entry) => entries.indexOf(entry));
  const { rows, against } = places.includes(0) ? replies[Math.max(...places) - 1] : await pair(best, second);
  const isClear = against.ci_low > 0 || against.ci_high < 0;
  const lead = isClear
    ? `and its lead over ${second.letter} is beyond chance`
    : `but ${second.letter} is within chance of it`;
  const doubt = best.mayLeak ? " It may have been shown the answer: see its warning." : "";
  return `On these ${counted(rows.used, "row")}, ${best.letter} is best, ${lead}.${doubt}`;
}
