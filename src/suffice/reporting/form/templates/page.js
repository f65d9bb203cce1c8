// Show the interview, and pass on what the person does. The user's text only ever becomes text nodes.

const MOST_BUTTONS = 12;
const INPUT_TYPES = { number: "text", date: "date", time: "datetime-local" };

const byId = (id) => document.getElementById(id);
const form = JSON.parse(byId("data").textContent, revive);
let interview = new Interview(form);
// An implausible value is accepted when it is given a second time.
let queried = null;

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
  const { question, turns, endedEarly } = interview;
  byId("asking").hidden = !question;
  byId("result").hidden = Boolean(question);
  document.body.classList.toggle("finished", !question);
  if (question) showQuestion();
  else showResult();
  // The name belongs to one result. After an undo, the next answers may be another person's.
  if (question) byId("reference").value = "";
  showPrediction();
  showAnswers();
  byId("undo").disabled = byId("restart").disabled = !turns.length && !endedEarly;
  byId("end").hidden = !question || !turns.length || form.model.kind === "subset";
}

// Make a change, and take the keyboard and the screen reader to what comes next.
function step(change) {
  change();
  show();
  const { question } = interview;
  const onlyTyped = question?.typed && !question.choices.length;
  byId(!question ? "verdict" : onlyTyped ? "value" : "question").focus();
}

function give(answer) {
  step(() => interview.answer(answer));
}

function showQuestion() {
  const { question, advice, turns } = interview;
  const { choices, typed, unit, range } = question;
  const feature = form.features[advice.next];
  const [part, parts] = [feature.questions.indexOf(question) + 1, feature.questions.length];
  const count = sum(form.features.map(({ questions }) => questions.length));
  const progress = [
    `Question ${turns.length + 1}${form.model.kind === "subset" ? ` of up to ${count}` : ""}`,
    parts > 1 && `${feature.wording}, part ${part} of ${parts}`,
    form.priced &&
      feature.cost > 0 &&
      `${parts > 1 ? "together these cost" : "costs"} ${money(feature.cost)}`,
  ];
  fill("progress", progress.filter(Boolean).join(" · "));
  fill("question", question.wording);

  const asList = choices.length > MOST_BUTTONS;
  const button = (choice) =>
    onClick(element("button", { type: "button" }, choice.label), () =>
      give(chosenAnswer(question, choice)),
    );
  fill("choices", ...(asList ? [] : choices.map(button)));
  byId("choices").classList.toggle(
    "scale",
    choices.every(({ label }) => label.length <= 3),
  );
  const options = choices.map(({ label }, k) => new Option(label, k));
  fill("list", ...(asList ? [new Option("Choose…", ""), ...options] : []));

  byId("entry").hidden = !typed && !asList;
  byId("value").hidden = !typed;
  byId("value").type = INPUT_TYPES[typed] ?? "text";
  byId("value").value = "";
  // The decimal keypad of a phone has no minus sign.
  byId("value").inputMode = typed === "number" && !range?.startsWith("-") ? "decimal" : "text";
  fill("other", typed && choices.length > 0 && "Or another number");
  fill("unit", typed && unit);
  const seen = typed && range && `The model has seen ${withUnit(range, question)}.`;
  fill("hint", seen || (unit && `In ${unit}.`));
  byId("none").hidden = !question.categorical || (choices.length < 3 && !question.hadRare);
  complain("");
}

function complain(text, { gently = false } = {}) {
  byId("complaint").textContent = text;
  byId("complaint").classList.toggle("gentle", gently);
  byId("value").setAttribute("aria-invalid", Boolean(text) && !gently);
  byId("next").textContent = gently ? "Use it anyway" : "Next";
  queried = gently ? byId("value").value : null;
}

function submit() {
  const { question } = interview;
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
  } else give(answer);
}

function showResult() {
  const { advice } = interview;
  const verdicts = { referred: "Refer this case to the model", unanswered: "No prediction" };
  fill(
    "verdict",
    verdicts[advice.stop] ?? `${form.outcome.wording}: ${predictionWords(form.outcome, advice)}`,
  );
  const doubts = cautions(interview);
  byId("result").classList.toggle("undecided", advice.stop in verdicts || doubts.length > 0);
  const chances = advice.stop in verdicts ? [] : shownChances(form.outcome, advice);
  fill("risk", chances.map(({ label, chance }) => `${label}: ${percent(chance)}.`).join(" "));
  fill("why", whyItStopped(interview));
  fill("cautions", ...doubts.map((caution) => element("li", {}, caution)));
  const now = new Date();
  const local = new Date(now - now.getTimezoneOffset() * 60_000);
  fill("time", local.toISOString().slice(0, 16).replace("T", " "));
}

function showPrediction() {
  const { advice, row, question } = interview;
  const final = advice.stop === "referred" ? "Best guess only" : "Prediction";
  const unbegun = Boolean(question) && !row.shown.includes(true);
  const interim = unbegun ? "Before any answer" : "Prediction so far";
  fill("stage", question && advice.estimates ? interim : final);
  // A class that is named before any answer would look like a finding about this case.
  const named = advice.estimates && !(unbegun && form.outcome.classes);
  fill("decision", named && predictionWords(form.outcome, advice));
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
  const cost = element("b", {}, money(advice.cost));
  fill(
    "cost",
    ...(form.priced ? [element("span", {}, question ? "Cost so far" : "Cost"), " ", cost] : []),
  );
}

function showAnswers() {
  const line = ({ question, answer }) =>
    element(
      "div",
      { className: Number.isNaN(answer.code) ? "gap" : "" },
      element("dt", {}, question.wording),
      element("dd", {}, answer.text),
    );
  fill("answers", ...interview.turns.map(line));
  byId("record").hidden = !interview.turns.length;
}

function download() {
  const time = byId("time").textContent;
  const file = new Blob([summaryFile(interview, byId("reference").value, time)], {
    type: "text/csv",
  });
  const link = element("a", {
    href: URL.createObjectURL(file),
    download: `summary-${time.replace(" ", "-").replace(":", "")}.csv`,
  });
  link.click();
}

function restart() {
  interview = new Interview(form);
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
byId("undo").addEventListener("click", () => step(() => interview.undo()));
show();
byId("interview").hidden = false;
