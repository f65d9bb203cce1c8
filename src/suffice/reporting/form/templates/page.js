// Show the interview, and pass on what the person does. The user's text only ever becomes text nodes.

const [MOST_BUTTONS, MOST_IN_A_COLUMN] = [12, 4];
const INPUT_TYPES = { number: "text", date: "date", time: "datetime-local" };

const byId = (id) => document.getElementById(id);
const form = JSON.parse(byId("data").textContent, revive);
let interview = new Interview(form);
// An implausible value is accepted when it is given a second time.
let queried = null;
const downloads = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Fill an element, and hide it if that leaves it empty.
function fill(id, ...children) {
  byId(id).replaceChildren(...children.filter(Boolean));
  byId(id).hidden = !byId(id).hasChildNodes();
}

// The second click of a double click would otherwise land on the next question.
function onClick(button, action) {
  button.addEventListener("click", (event) =>
    event.detail > 1 ? event.preventDefault() : action(),
  );
  return button;
}

function show() {
  const { current, turns, history, editing } = interview;
  byId("asking").hidden = !current;
  byId("result").hidden = Boolean(current);
  document.body.classList.toggle("finished", !interview.question);
  if (current) showQuestion(current);
  else showResult();
  showPrediction();
  showAnswers();
  byId("undo").disabled = byId("restart").disabled = !history.length;
  byId("undo").setAttribute("aria-label", editing ? "Undo: keep the answer as it is" : "Undo");
  byId("end").hidden = form.fixed;
  byId("end").disabled = !interview.question || !turns.length;
}

// Give each part of the card the height of its tallest question, so that no button moves.
function reserveRoom() {
  const card = byId("asking").cloneNode(true);
  const shown = byId("asking");
  const parts = ["heading", "controls"];
  shown.replaceWith(card);
  card.hidden = false;
  for (const part of parts) byId(part).style.minHeight = "";
  const heights = form.features.flatMap(({ questions }, feature) =>
    questions.map((question) => {
      showQuestion({ feature, question });
      if (question.typed) complain(`That is 1000, outside the range seen, ${question.range}. Please check it.`, { gently: true });
      return parts.map((part) => byId(part).offsetHeight);
    }),
  );
  card.replaceWith(shown);
  parts.forEach((part, k) => {
    byId(part).style.minHeight = `${Math.max(0, ...heights.map((each) => each[k])) + 1}px`;
  });
}

// Make a change, and take the keyboard and the screen reader to what comes next.
function step(change) {
  change();
  show();
  const question = interview.current?.question;
  const onlyTyped = question?.typed && !question.choices.length;
  byId(!question ? "verdict" : onlyTyped ? "value" : "question").focus();
}

function give(answer) {
  step(() => interview.answer(answer));
}

function showQuestion(turn) {
  const { question, answer } = turn;
  const { choices, typed, unit, range } = question;
  const feature = form.features[turn.feature];
  const [part, parts] = [feature.questions.indexOf(question) + 1, feature.questions.length];
  const count = sum(form.features.map(({ questions }) => questions.length));
  const place = answer ? interview.turns.indexOf(turn) : interview.turns.length;
  const progress = [
    `${answer ? "Changing answer" : "Question"} ${place + 1}${form.fixed ? ` of up to ${count}` : ""}`,
    parts > 1 && `${feature.wording}, part ${part} of ${parts}`,
    form.priced &&
      feature.cost > 0 &&
      `${parts > 1 ? "together these cost" : "costs"} ${money(feature.cost, form.currency)}`,
  ];
  fill("progress", progress.filter(Boolean).join(" · "));
  fill("question", question.wording);

  const asList = choices.length > MOST_BUTTONS;
  const given = choices.findIndex(({ code }) => code === answer?.code);
  const button = (choice, k) =>
    onClick(
      element("button", { type: "button", ariaCurrent: k === given ? "true" : null }, choice.label),
      () => give(chosenAnswer(question, choice)),
    );
  fill("choices", ...(asList ? [] : choices.map(button)));
  byId("choices").classList.toggle(
    "scale",
    choices.every(({ label }) => label.length <= 3),
  );
  byId("choices").classList.toggle("many", choices.length > MOST_IN_A_COLUMN);
  const options = choices.map(({ label }, k) => new Option(label, k, false, k === given));
  fill("list", ...(asList ? [new Option("Choose…", ""), ...options] : []));

  byId("entry").hidden = !typed && !asList;
  byId("next").disabled = byId("entry").hidden;
  byId("value").hidden = !typed;
  byId("value").type = INPUT_TYPES[typed] ?? "text";
  byId("value").value = answer?.typed ?? "";
  // The decimal keypad of a phone has no minus sign.
  byId("value").inputMode = typed === "number" && !range?.startsWith("-") ? "decimal" : "text";
  fill("other", typed && choices.length > 0 && "Or another number");
  fill("unit", typed && unit);
  const seen = typed && range && `The model has seen ${withUnit(range, question)}.`;
  fill("hint", seen || (unit && `In ${unit}.`));
  byId("none").disabled = !allowsNone(question);
  complain("");
}

function allowsNone({ categorical, choices, hadRare }) {
  return categorical && (choices.length > 2 || hadRare);
}

function complain(text, { gently = false } = {}) {
  byId("complaint").textContent = text;
  byId("complaint").classList.toggle("gentle", gently);
  byId("value").setAttribute("aria-invalid", Boolean(text) && !gently);
  byId("next").textContent = gently ? "Use it anyway" : "Next";
  queried = gently ? byId("value").value : null;
}

function submit() {
  const { question } = interview.current;
  const { value } = byId("value");
  const listed = question.choices[byId("list").value];
  if (listed && !value) return give(chosenAnswer(question, listed));
  if (!question.typed) return complain("Choose an answer from the list.");
  const answer = typedAnswer(question, value);
  if (answer.error) {
    complain(answer.error);
    byId("value").focus();
  } else if (answer.implausible && queried !== value) {
    complain(`That is ${answer.text}, ${answer.fault}. Please check it.`, { gently: true });
  } else give({ ...answer, typed: value });
}

function showResult() {
  const { advice } = interview;
  const verdicts = { referred: "Refer this case to the model", unanswered: "No prediction" };
  const scores = scaleScores(interview);
  const prediction = () => `${form.outcome.wording}: ${predictionWords(form.outcome, advice)}`;
  fill("verdict", verdicts[advice.stop] ?? (scores.length ? "Scores" : prediction()));
  const line = ({ name, short, full }) =>
    element("tr", {}, element("th", { scope: "row" }, name), ...[short, full].map((text) => element("td", {}, text)));
  byId("score-lines").replaceChildren(...scores.map(line));
  byId("scores").hidden = !scores.length;
  fill("margin", advice.estimates && marginWords(form));
  fill("surprise", !(advice.stop in verdicts) && surpriseWords(form.outcome, advice));
  const doubts = cautions(interview);
  byId("result").classList.toggle("undecided", advice.stop in verdicts || doubts.length > 0);
  const chances = advice.stop in verdicts ? [] : shownChances(form.outcome, advice);
  fill("risk", chances.map(({ label, chance }) => `${label}: ${percent(chance)}.`).join(" "));
  fill("why", whyItStopped(interview));
  fill("cautions", ...doubts.map((caution) => element("li", {}, caution)));
  fill("time", localTime().slice(0, 16));
}

function showPrediction() {
  const { advice, row, question } = interview;
  byId("prediction").hidden = Boolean(form.model.scales);
  const final = advice.stop === "referred" ? "Best guess only" : "Prediction";
  const unbegun = Boolean(question) && !row.shown.includes(true);
  const interim = unbegun ? "Before any answer" : "Prediction so far";
  fill("stage", question && advice.estimates ? interim : final);
  // A class that is named before any answer would look like a finding about this case.
  const named = advice.estimates && !(unbegun && form.outcome.classes);
  // The margin was measured on finished interviews.
  const outcome = question ? { ...form.outcome, margin: null } : form.outcome;
  fill("decision", named && predictionWords(outcome, advice));
  const bar = ({ label, chance }) => {
    const meter = element("i", {});
    meter.style.setProperty("--share", `${100 * chance}%`);
    return element(
      "li",
      {},
      element("span", {}, label),
      " ",
      element("b", {}, percent(chance)),
      meter,
    );
  };
  fill("chances", ...(advice.estimates ? shownChances(form.outcome, advice).map(bar) : []));
  const waiting = question ? "It comes once every question is answered." : "There is none.";
  fill("waiting", !advice.estimates && waiting);
  fill("threshold", advice.estimates && thresholdWords(form.outcome));
  const cost = element("b", {}, money(advice.cost, form.currency));
  fill(
    "cost",
    ...(form.priced ? [element("span", {}, question ? "Cost so far" : "Cost"), " ", cost] : []),
  );
}

function showAnswers() {
  const line = (turn) => {
    const { question, answer } = turn;
    const ariaLabel = `${answer.text}. Change the answer to ${question.wording}`;
    const change = element("button", { type: "button", ariaLabel }, answer.text);
    return element(
      "div",
      { className: Number.isNaN(answer.code) ? "gap" : "" },
      element("dt", {}, question.wording),
      element("dd", {}, onClick(change, () => step(() => interview.edit(turn)))),
    );
  };
  fill("answers", ...interview.turns.map(line));
  const spare = interview.spare.map(({ wording }) => `“${wording}”`).join(", ");
  const fate = interview.question ? "Kept, in case they are asked again" : "No longer used";
  fill("spare", spare && `${fate}: ${spare}.`);
  byId("record").hidden = !interview.turns.length;
}

function download() {
  const [reference, time] = [byId("reference").value, byId("time").textContent];
  const file = new Blob([summaryFile(interview, reference, time)], { type: "text/csv" });
  const words = [form.title.slice(0, 40), reference.slice(0, 40), localTime().replaceAll(":", "")];
  const name = words.join(" ").match(/[\p{L}\p{N}]+/gu).join("-");
  downloads.push(name);
  const copy = downloads.filter((earlier) => earlier === name).length;
  const href = URL.createObjectURL(file);
  element("a", { href, download: `${name}${copy > 1 ? `-${copy}` : ""}.csv` }).click();
}

function localTime() {
  const now = new Date();
  return new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

// The name belongs to one result. After a step back, the next answers may be another person's.
function goBack(change) {
  if (!interview.editing) byId("reference").value = "";
  step(change);
}

function restart() {
  interview = new Interview(form);
  byId("reference").value = "";
}

byId("entry").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
byId("value").addEventListener("input", () => complain(""));
// A key that is held down must not answer several questions, or dismiss a warning.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat) event.preventDefault();
});
onClick(byId("next"), () => {}); // Only for the guard: a single click submits.
onClick(byId("unknown"), () => give(DONT_KNOW));
onClick(byId("missing"), () => give(MISSING));
onClick(byId("none"), () => give(NONE_OF_THESE));
onClick(byId("end"), () => step(() => interview.endEarly()));
onClick(byId("restart"), () => step(restart));
onClick(byId("print"), () => window.print());
onClick(byId("download"), download);
byId("undo").addEventListener("click", () => goBack(() => interview.undo()));
const questions = form.features.flatMap((feature) => feature.questions);
byId("none").hidden = !questions.some(allowsNone);
byId("next").hidden = !questions.some(({ typed, choices }) => typed || choices.length > MOST_BUTTONS);
byId("interview").hidden = false;
reserveRoom();
show();
let measuredWidth = innerWidth;
addEventListener("resize", () => {
  // A phone's keyboard changes only the height.
  if (innerWidth === measuredWidth) return;
  const wasQueried = queried;
  const focused = document.activeElement;
  reserveRoom();
  [measuredWidth, queried] = [innerWidth, wasQueried];
  focused.focus({ preventScroll: true });
});
