// One row's prediction: the answer, how sure it is, and what drove it.

import { element, muted } from "./dom.js";
import { notice } from "./notices.js";
import { amount, chance, number, percent } from "./words.js";

const MOST_BARS = 8;

export function answerView(model, reply, threshold) {
  const [prediction] = reply.predictions;
  const column = model.columns.find(({ role }) => role === "target") ?? { name: model.target };
  const [interval] = reply.intervals ?? [];
  const write = (value) => amount(value, column, interval ? interval[1] - interval[0] : model.metrics.train.rmse);
  const shown = reply.classes ? String(prediction) : write(prediction);
  const headline = element(
    "div",
    {},
    element("small", {}, `Predicted ${column.name}`),
    element("p", { class: shown.length > 18 ? "value long" : "value" }, shown),
    interval && muted(`About 95 in 100 such rows fall between ${write(interval[0])} and ${write(interval[1])}.`),
    threshold !== null && threshold !== 0.5 && muted(byThreshold(model, prediction, threshold)),
  );
  return [
    headline,
    reply.classes && chances(reply.classes, reply.probabilities[0]),
    reply.notices.map((each) => notice(each)),
    drivers(model, column.name, prediction, reply.explanations[0]),
  ];
}

/** Away from one half, the answer need not be the likelier class. */
function byThreshold({ positive }, prediction, threshold) {
  const side = prediction === positive ? "above" : "not above";
  return `The chance of “${positive}” is ${side} the threshold of ${percent(threshold)}.`;
}

function chances(classes, probabilities) {
  const ranked = classes.map((label, place) => [String(label), probabilities[place]]).sort((a, b) => b[1] - a[1]);
  const bars = ranked.slice(0, MOST_BARS).map(([label, share]) => bar(label, chance(share), 0, share));
  return element("table", { class: "shares", "aria-label": "The chance of each class" }, bars);
}

/** Contributions add up on the scale of the fit. Where that is a logarithm, each is shown as the factor it is. */
function drivers(model, target, prediction, { contributions }) {
  const ranked = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const largest = Math.abs(ranked[0][1]);
  const multiplies = model.link !== "identity" || model.target !== target;
  const write = (value) => (multiplies ? factor(value) : `${value < 0 ? "" : "+"}${number(value, 3)}`);
  const bars = ranked
    .slice(0, MOST_BARS)
    .map(([name, value]) => bar(name, write(value), 0.5, value / (2 * largest || 1)));
  const yardstick = yardstickOf(model);
  const isYardstick = yardstick === prediction;
  const against = yardstick === undefined ? "" : ` against “${yardstick}”`;
  const outcome = model.classes ? ` of “${model.positive ?? prediction}”${against}` : "";
  const subject = model.link === "logit" ? `the odds${outcome}` : "the answer";
  const exposure = model.columns.find((column) => column.role === "exposure");
  const average = exposure ? `an average row whose ${exposure.name} is 1` : "an average row";
  const explanation = isYardstick
    ? `The other classes are measured against “${prediction}”. It is predicted because none of them scores higher.`
    : `How each column ${multiplies ? "multiplies" : "moves"} ${subject}, compared with ${average}.`;
  return element(
    "div",
    {},
    element("h3", {}, "What drove it"),
    element(
      "small",
      {},
      explanation,
      ranked.length > MOST_BARS && !isYardstick && ` These are the ${MOST_BARS} strongest.`,
    ),
    !isYardstick && element("table", { class: "shares drivers" }, bars),
  );
}

/** Of three or more classes, an unpenalised fit has no coefficients for the first: the others go against it. */
function yardstickOf({ classes, coefficients }) {
  return classes?.length > 2 && coefficients[0]?.class !== classes[0] ? classes[0] : undefined;
}

function factor(logarithm) {
  const size = Math.exp(Math.abs(logarithm));
  return `${logarithm < 0 ? "÷" : "×"} ${size > 1000 ? "1,000+" : number(size, 3)}`;
}

/** A bar of signed `length` from `origin`, both as shares of the track. */
function bar(name, text, origin, length) {
  const mark = element("div", { class: length < 0 && "negative" });
  // Through the style object, which the content security policy allows where it forbids a style attribute.
  Object.assign(mark.style, {
    marginLeft: `${100 * Math.min(origin, origin + length)}%`,
    width: `${100 * Math.abs(length)}%`,
  });
  const track = element("div", { class: origin ? "track signed" : "track" }, mark);
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, name),
    element("td", {}, track),
    element("td", { class: "number" }, text),
  );
}
