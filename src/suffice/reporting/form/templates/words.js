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

// A code such as EUR is written by the browser's rules, and any other sign goes before the number.
function money(cost, currency) {
  const digits = cost < 1 || Number.isInteger(cost) ? null : { minimumFractionDigits: 2 };
  const plain = digits ? cost.toLocaleString("en", { ...digits, maximumFractionDigits: 2 }) : amount(cost);
  if (!/^[A-Z]{3}$/.test(currency)) return `${currency ?? ""}${/\p{L}$/u.test(currency ?? "") ? " " : ""}${plain}`;
  const style = { style: "currency", currency, trailingZeroDisplay: "stripIfInteger" };
  return cost.toLocaleString("en", cost < 1 ? { ...style, maximumSignificantDigits: 2 } : style);
}

// An estimate ends at the digit where its margin does. With no margin, it has three digits.
function estimateWords(estimate, margin, unit, useGrouping = true) {
  const place = Math.floor(Math.log10(margin || Math.abs(estimate) / 10 || 1)) - 1;
  const digits = clip(-place, 0, 20);
  const style = { minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping };
  const write = (number) =>
    (Math.round(number / 10 ** place) * 10 ** place + 0).toLocaleString("en", style);
  return withUnit(margin ? `${write(estimate)} ± ${write(margin)}` : write(estimate), { unit });
}

function predictionWords({ classes, margin, unit }, { decision }, useGrouping) {
  return classes ? classes[decision] : estimateWords(decision, margin, unit, useGrouping);
}

// Each scale's estimated full score, and its short sum if all of its items are answered.
function scaleScores({ form, row, advice }, useGrouping) {
  return (advice.estimates ? (form.model.scales ?? []) : []).map((scale, s) => {
    const total = scale.offset + sum(scale.key.map((w, place) => w && w * row.codes[place]));
    const hasSum = scale.key.some(Boolean) && !Number.isNaN(total);
    const full = estimateWords(advice.estimates[s], scale.margin, null, useGrouping);
    return { name: scale.name, short: hasSum ? amount(total) : "n/a", full };
  });
}

function marginWords({ outcome, model }) {
  const hasMargin = outcome.margin || model.scales?.some((scale) => scale.margin);
  return hasMargin ? "About 9 in 10 held-out cases were within the margin after ±." : "";
}

// Say why a class is named although another is likelier.
function surpriseWords({ classes, positive, threshold }, { estimates, decision }) {
  if (threshold === null || !estimates || decision === argmax(estimates)) return "";
  const [name, cut] = [`“${classes[positive]}”`, `${amount(100 * threshold)}%`];
  const chance = percent(estimates[positive]);
  return decision === positive
    ? `The result is ${name} at a chance of only ${chance}, because this model is set to flag every case from ${cut} up, so as to miss few.`
    : `The result is not ${name} despite a chance of ${chance}, because this model is set to flag a case only from ${cut} up, so as to raise few false alarms.`;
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
  const isSubset = form.fixed;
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
  // Numbers are not grouped. Where the comma is the decimal mark, 285,425 would be about 285.
  const scores = scaleScores(interview, false).flatMap(({ name, short, full }) => [
    [`${name}, short sum`, short.replaceAll(",", "")],
    [`${name}, full scale`, full],
  ]);
  const surprise = surpriseWords(form.outcome, advice);
  const lines = [
    ["Item", "Value", "Column"],
    ["Form", form.title],
    ["Reference", reference],
    ["Finished", time],
    ...turns.map(({ question, answer }) => [question.wording, answer.text, question.name]),
    ...scores,
    advice.estimates &&
      !scores.length && [label, predictionWords(form.outcome, advice, false), form.outcome.name],
    advice.estimates && marginWords(form) && ["Margin", marginWords(form)],
    ...chances.map(({ label, chance }) => [label, percent(chance)]),
    form.outcome.threshold !== null && ["Threshold", surprise || thresholdWords(form.outcome)],
    form.priced && ["Cost", money(advice.cost, form.currency).replaceAll(",", "")],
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
