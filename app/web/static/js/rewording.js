// The API's messages name its fields. Here they come to name the page's controls instead.

import { choiceOf, titleOf } from "./controls.js";

// For the options that are set in the table of columns, and for routes.
const PHRASES = [
  ["Name it in features", "Tick it under Columns"],
  ["To choose plain columns, use features", "To choose plain columns, tick them under Columns"],
  ["use exclude", "untick it under Columns"],
  ["with it in exclude", "without it"],
  [/\bexclude (?=the |a |one )/g, "untick "],
  [/\b(?:in|with) types\b/g, "under “Read as”"],
  ["Set types", "Change “Read as”"],
  [/, for example \{.*\}/g, ""],
  [" GET /models and /names list them.", ""],
];
const QUOTED = /((?<!\w)'.*?'(?!\w))/; // a name or a cell of the user's, which stays as it is
const SETTING = /\b([Ss]et |[Uu]se |Try )?([a-z_12]+)=((?:[\w+-]|\.(?=\d))+)/g;
const CODE_LIKE = /\b(?:[a-z]+_[a-z_]+|l[12])\b/g;
// Most options are plain words too. They are options where a sentence tells what to do with them.
const TOLD = /(?<=\b(?:[Ss]et|[Ll]eave|(?:[Ll]eave \w+|[Ss]et \w+) (?:and|or)) )[a-z]+\b(?!=)|(?<= to )terms\b/g;
const OPENING = /^[a-z]+\b/;

export function reworded(message) {
  const parts = message.split(QUOTED).map((part, place) => (place % 2 ? part : inPageWords(part)));
  return parts.join("").replace(OPENING, titled);
}

function inPageWords(text) {
  for (const [phrase, wording] of PHRASES) text = text.replace(phrase, wording);
  return text.replace(TOLD, titled).replace(SETTING, setting).replace(CODE_LIKE, titled);
}

const titled = (option) => (titleOf(option) ? `“${titleOf(option)}”` : option);

function setting(whole, verb, option, value) {
  if (!titleOf(option)) return whole;
  const choice = choiceOf(option, value);
  if (!verb) return `“${titleOf(option)}: ${choice}”`;
  return `${/^[A-Z]/.test(verb) ? "Set" : "set"} ${titled(option)} to ${choice === value ? value : `“${choice}”`}`;
}
