// The API's messages name its fields. Here they come to name the page's controls instead.

import { choiceOf, titleOf } from "./controls.js";
import { dateFormat } from "./words.js";

// For the options that are set in the table of columns, for routes, and where a title would not fit the sentence.
const PHRASES = [
  ["Name it in features", "Tick it under Columns"],
  ["To choose plain columns, use features", "To choose plain columns, tick them under Columns"],
  ["use exclude", "untick it under Columns"],
  ["with it in exclude", "without it"],
  [/\bexclude (?=the |a |one )/g, "untick "],
  [/set (?:exclude|reset) to do without it/, "do without it"],
  ["set exclude", "train without that column"],
  ["Set exclude", "Train without that column"],
  [/\b(?:in|with) types\b/g, "under “Read as”"],
  ["Set types", "Change “Read as”"],
  ["its type to category", "its “Read as” to Category"],
  [/\btypes(?= gives| cannot|:)/, "“Read as”"],
  [/, for example \{.*\}/g, ""],
  [" GET /models and /names list them.", ""],
  [" GET /names lists them.", ""],
  [/point the name at it with PUT .*/, "open it and press “Name”."],
  ["Set that family", "Choose that kind of model"],
  ["Set such a family", "Choose such a kind of model"],
  ["choose another family", "choose another kind of model"],
  ["an l1 penalty", "a lasso penalty"],
  [/^costs sets/, "The two costs set"],
  [/%[dmYybB][-%\w./ :]*%\w/g, dateFormat],
];
const QUOTED = /((?<!\w)'.*?'(?!\w))/; // a name or a cell of the user's, which stays as it is
const RETYPING = /(set types )?to \{".*?": "(\w+)"\}/g;
// The few places where it is an option that is quoted.
const QUOTED_OPTIONS =
  /^'[\w.]+'(?= is not valid)|(?<=^The field )'costs\.\w+'|(?<=^The model's )'[\w', ]+'(?= did not )/;
const SETTING = /\b([Ss]et |[Uu]se |Try )?([a-z_12]+) ?= ?((?:[\w+-]|\.(?=\d))+)/g;
const ALTERNATIVES = /\b(family|solver)(?:=| to )((?:\w+, )+\w+ or \w+)/g;
const CODE_LIKE = /\b(?:[a-z]+_[a-z_]+|l[12])\b/g;
const CALLED = /\bthe option (\w+)/g;
// Most options are plain words too. They are options where a sentence tells what to do with them.
const TOLD =
  /(?<=\b(?:[Ss]et|[Ll]eave|(?:[Ll]eave \w+|[Ss]et \w+) (?:and|or)) )[a-z]+\b(?!=)|(?<= (?:to|out of) )terms\b/g;
const OPENING = /^[a-z]+\b/;
const SUBJECT = /^(?:The field )?'?([a-z_12]+)/;

/** An error about one option starts with its name. */
export const optionAtFault = (error) => error.code === "invalid_option" && error.message.match(SUBJECT)?.[1];

export function reworded(message) {
  const text = message.replace(QUOTED_OPTIONS, unquoted).replace(RETYPING, retyping);
  const parts = text.split(QUOTED).map((part, place) => (place % 2 ? part : inPageWords(part)));
  return parts.join("").replace(OPENING, titled);
}

function inPageWords(text) {
  for (const [phrase, wording] of PHRASES) text = text.replace(phrase, wording);
  return text
    .replace(CALLED, (_, option) => titled(option))
    .replace(ALTERNATIVES, alternatives)
    .replace(TOLD, titled)
    .replace(SETTING, setting)
    .replace(CODE_LIKE, titled);
}

const titled = (option) => (titleOf(option) ? `“${titleOf(option)}”` : option);

const unquoted = (options) => options.replace(/'(?:costs\.)?(\w+)'/g, (_, option) => titled(option));

const retyping = (_, isFirst, type) => `${isFirst ? "set “Read as” " : ""}to ${type}`;

function alternatives(whole, option, values) {
  const choices = values.replace(/\w+(?=,| or |$)/g, (value) => `“${choiceOf(option, value)}”`);
  return whole.includes("=") ? choices : `${titled(option)} to ${choices}`;
}

function setting(whole, verb, option, value) {
  if (!titleOf(option)) return whole;
  const choice = choiceOf(option, value);
  if (!verb) return `“${titleOf(option)}: ${choice}”`;
  return `${/^[A-Z]/.test(verb) ? "Set" : "set"} ${titled(option)} to ${choice === value ? value : `“${choice}”`}`;
}
