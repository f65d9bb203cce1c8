// Turn what a person chose or typed into an answer. An answer has the `code` that the model reads,
// which is NaN for a gap, and the `text` to show. A typed one that cannot be read has an `error`.

const MISSING = { code: NaN, text: "Missing" };
const NONE_OF_THESE = { code: NaN, text: "None of these" };
const DAY = 86_400_000;
const LOCAL_DECIMAL = (1.5).toLocaleString().includes(",") ? "," : ".";

function chosenAnswer(question, { code, label }) {
  return {
    code,
    text: question.unit && label === String(code) ? withUnit(label, question) : label,
  };
}

function withUnit(text, { unit }) {
  return unit ? `${text} ${unit}` : text;
}

function typedAnswer(question, text) {
  const answer = question.typed === "number" ? readNumber(question, text) : readDate(text);
  if (answer.error) return answer;
  if (question.gapCodes.includes(answer.code)) return { ...MISSING, text: `Missing (${text})` };
  const beyond = ([low, high]) => answer.code < low || answer.code > high;
  const fraction = question.whole && !Number.isInteger(answer.code);
  const fault = beyond(question.seen)
    ? `outside the range seen, ${withUnit(question.range, question)}`
    : fraction && "but only whole numbers were seen";
  // As in data/new_rows/parsed.py: an implausible value is queried, and any `fault` is marked
  // on the result.
  return { ...answer, fault, implausible: fraction || beyond(question.plausible) };
}

// The browser's own date controls give 2024-01-31 or 2024-01-31T14:30, whatever they display.
function readDate(text) {
  const code = Date.parse(text.includes("T") ? `${text}Z` : text) / DAY;
  if (Number.isNaN(code)) return { error: "Enter a whole date, or choose “Don’t know”." };
  return { code, text: text.replace("T", " ") };
}

// Read 1234.5, 1234,5, 1,234.5, 1.234,5 and 1 234,5. Never guess at one that has two readings.
function readNumber(question, typed) {
  const text = typed.trim().replace(/[−–]/, "-").replace(/\s+/g, " ");
  if (!text) return { error: "Enter a number, or choose “Don’t know”." };
  const [, mark] = text.match(/^[-+]?[1-9]\d{0,2}([.,])\d{3}$/) ?? [];
  if (mark && [mark, LOCAL_DECIMAL, question.decimal].includes(",")) {
    const remedy = `Type ${text.replace(mark, "")} for the whole number, or ${text}0 for the decimal.`;
    return { error: `“${text}” can be read in two ways. ${remedy}` };
  }
  const withPoint = /^[-+]?(\d*|[1-9]\d{0,2}([, '’])\d{3}(\2\d{3})*)(\.\d+)?(e[-+]?\d+)?$/i;
  const withComma = /^[-+]?(\d*|[1-9]\d{0,2}([. '’])\d{3}(\2\d{3})*)(,\d+)?$/;
  let code = NaN;
  if (withPoint.test(text)) code = Number(text.replace(/[, '’]/g, ""));
  else if (withComma.test(text)) code = Number(text.replace(/[. '’]/g, "").replace(",", "."));
  if (!Number.isFinite(code))
    return { error: `“${text}” is not a number. Use digits, with no unit.` };
  return { code, text: withUnit(String(code), question) };
}
