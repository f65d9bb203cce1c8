// An interview in words, for the page and for the summary that is downloaded.

const STOPS = {
  enough: "These answers are enough: no other question was worth asking.",
  sure: "These answers are enough: the full model would probably give the same result.",
  referred:
    "Every question was asked, and the result is still unsure. The original model itself has to " +
    "decide this case. This page does not hold that model, and can only guess.",
  max_features: "It stopped at the most questions that are allowed.",
  max_cost: "It stopped at the most that one case may cost. More answers would help.",
  exhausted: "No question is left to ask.",
  selected: "Every question was asked.",
  stopped: "The interview was ended early. More answers would help.",
  incomplete: "An answer that was wanted is lacking, so the result is less sure.",
  unanswered: "No question got a value, so there is nothing to predict from.",
};

// Rounding must not make a chance look certain.
function percent(chance) {
  if (chance < 0.001) return "under 0.1%";
  if (chance > 0.999) return "over 99.9%";
  return `${(100 * chance).toFixed(chance < 0.1 || chance > 0.99 ? 1 : 0)}%`;
}

function amount(number) {
  const digits =
    Math.abs(number) < 1e4 ? { maximumSignificantDigits: 5 } : { maximumFractionDigits: 0 };
  return number.toLocaleString("en", digits);
}

function money(cost) {
  if (cost < 1 || Number.isInteger(cost)) return amount(cost);
  return cost.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
}

function predictionWords(outcome, { decision }, write = amount) {
  return outcome.classes ? outcome.classes[decision] : withUnit(write(decision), outcome);
}

// The positive class of two. Of more, the three likeliest and any that a threshold is about.
function shownChances({ classes, positive, threshold }, { estimates }) {
  if (!classes) return [];
  const likeliest = [...classes.keys()].sort((a, b) => estimates[b] - estimates[a]).slice(0, 3);
  const shown = classes.length === 2 ? [] : likeliest;
  if (!shown.includes(positive) && (classes.length === 2 || threshold !== null))
    shown.push(positive);
  return shown.map((k) => ({ label: `Chance of “${classes[k]}”`, chance: estimates[k] }));
}

function thresholdWords({ classes, positive, threshold }) {
  if (threshold === null) return "";
  return `“${classes[positive]}” is predicted from a chance of ${amount(100 * threshold)}% up.`;
}

// Answers that are in doubt are never called enough.
function whyItStopped(interview) {
  const { stop } = interview.advice;
  const doubted = ["enough", "sure"].includes(stop) && cautions(interview).length > 0;
  return doubted ? "Treat this result with caution." : STOPS[stop];
}

// What the reader of a finished interview should know before relying on it.
function cautions({ form, turns, row, advice }) {
  if (!advice.estimates) return [];
  const named = (some) => some.map((turn) => `“${turn.question.wording}”`).join(", ");
  const used = turns.filter((turn) => row.shown[turn.feature]);
  const unknown = turns.filter((turn) => turn.answer.unknown);
  const unused = turns.filter((turn) => !row.shown[turn.feature] && !turn.answer.unknown);
  const isSubset = form.model.kind === "subset";
  const gaps = (isSubset ? turns : used).filter((turn) => Number.isNaN(turn.answer.code));
  const newGaps = gaps.filter((turn) => !turn.question.hadGaps);
  const odd = used.filter((turn) => turn.answer.fault);
  const leftPath = unknown.length + newGaps.length + odd.length > 0 || advice.stop === "stopped";
  const figures = [form.guarantee && "the guarantee", form.scored && "the score"].filter(Boolean);
  const uncovered = `Such an interview is not covered by ${figures.join(" or ")}.`;
  return [
    ...odd.map((turn) => `${named([turn])} is ${turn.answer.text}, ${turn.answer.fault}.`),
    row.codes.every(Number.isNaN) &&
      (used.length
        ? "Every answer is missing, so the result rests on that alone."
        : "No answer was used, so this is only the result for an average case."),
    unknown.length &&
      `${isSubset ? "Counted as missing" : "Left out"}, for want of an answer: ${named(unknown)}.`,
    unused.length && `Not used, since the rest of their group is not known: ${named(unused)}.`,
    newGaps.length &&
      `The result is less sure, since the model never saw a missing value for ${named(newGaps)}.`,
    leftPath && figures.length && uncovered,
  ].filter(Boolean);
}

// A CSV file with a line for each fact. Excel needs the byte order mark to read it as UTF-8.
function summaryFile(interview, reference, time) {
  const { form, turns, advice } = interview;
  const label = advice.stop === "referred" ? "Best guess" : "Prediction";
  const chances = advice.estimates ? shownChances(form.outcome, advice) : [];
  // Where the comma is the decimal mark, a spreadsheet would read 285,425 as about 285.
  const ungrouped = (number) => amount(number).replaceAll(",", "");
  const lines = [
    ["Item", "Value", "Column"],
    ["Form", form.title],
    ["Reference", reference],
    ["Finished", time],
    ...turns.map(({ question, answer }) => [question.wording, answer.text, question.name]),
    advice.estimates && [
      label,
      predictionWords(form.outcome, advice, ungrouped),
      form.outcome.name,
    ],
    ...chances.map(({ label, chance }) => [label, percent(chance)]),
    form.outcome.threshold !== null && ["Threshold", thresholdWords(form.outcome)],
    form.priced && ["Cost", money(advice.cost).replaceAll(",", "")],
    ["Why it stopped", whyItStopped(interview)],
    ...cautions(interview).map((caution) => ["Caution", caution]),
    ["Score", form.score],
    form.imitates && [
      "Note",
      "It predicts what another model would say, and not the true outcome.",
    ],
    form.guarantee && ["Guarantee", form.guarantee],
  ].filter(Boolean);
  const written = lines.map(([a, b, c = ""]) => `${[a, b, c].map(cell).join(",")}\r\n`);
  return `\ufeff${written.join("")}`;
}

// An apostrophe keeps a spreadsheet from running text such as =1+1 as a formula.
function cell(text) {
  const isFormula = /^\s*[-+=@]/.test(text) && !/^-[\d.,]+$/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}
