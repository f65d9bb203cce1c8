// One interview: the answers so far, and the question that they lead to. It knows nothing of the page.

const DONT_KNOW = { code: NaN, text: "Don’t know", unknown: true };

class Interview {
  constructor(form) {
    this.form = form;
    // Every answer given, by its question. One that a correction makes needless stays, unused.
    this.answers = new Map();
    // Each turn has a `feature`, one of its `questions` and an `answer`.
    this.turns = [];
    this.endedEarly = false;
    this.history = [];
    this.follow();
  }

  // The turn whose question is being asked. It has an answer only while that is being changed.
  get current() {
    return this.editing ?? (this.question && { feature: this.advice.next, question: this.question });
  }

  get spare() {
    const asked = new Set(this.turns.map((turn) => turn.question));
    return [...this.answers.keys()].filter((question) => !asked.has(question));
  }

  answer(answer) {
    this.remember();
    this.answers = new Map(this.answers).set(this.current.question, answer);
    this.turns = this.turns.slice(0, this.editing ? this.turns.indexOf(this.editing) : undefined);
    this.follow();
  }

  edit(turn) {
    this.editing = turn;
  }

  endEarly() {
    this.remember();
    this.endedEarly = true;
    this.follow();
  }

  undo() {
    if (!this.editing) Object.assign(this, this.history.pop());
    this.follow();
  }

  remember() {
    const { answers, turns, endedEarly } = this;
    this.history.push({ answers, turns: [...turns], endedEarly });
  }

  // Go on through the questions that have an answer already.
  follow() {
    this.editing = null;
    this.update();
    while (this.answers.has(this.question)) {
      this.turns.push({ ...this.current, answer: this.answers.get(this.question) });
      this.update();
    }
    if (this.endedEarly && this.question) {
      Object.assign(this.advice, { next: null, stop: "stopped" });
      this.question = null;
    }
    // stop_when_lacking
    if (this.advice.stop && (this.endedEarly || this.lacking().length)) {
      const none = { stop: "unanswered", estimates: null, decision: null };
      if (this.row.codes.every(Number.isNaN)) Object.assign(this.advice, none);
      else if (["enough", "sure"].includes(this.advice.stop)) this.advice.stop = "incomplete";
    }
  }

  // The columns of a group count only together, so the advice stays the same until all are in.
  update() {
    const { features, width } = this.form;
    const row = { codes: filled(width, NaN), shown: [], barred: [], charged: [] };
    features.forEach(({ questions }, j) => {
      const turns = this.turnsAbout(j);
      row.barred[j] = turns.some((turn) => turn.answer.unknown);
      row.shown[j] = turns.length > 0 && turns.length === questions.length && !row.barred[j];
      // A test that gave any of its values has been done, even if the rest cannot be had.
      row.charged[j] = turns.some((turn) => !turn.answer.unknown);
      if (row.shown[j]) for (const turn of turns) row.codes[turn.question.place] = turn.answer.code;
    });
    this.row = row;
    this.advice = advise(this.form, row);
    const { next } = this.advice;
    this.question = next === null ? null : features[next].questions[this.turnsAbout(next).length];
  }

  // The turns that gave no answer. A gap is one only in a column that had gaps in fitting.
  lacking() {
    const isAnswer = ({ question, answer }) =>
      !Number.isNaN(answer.code) || question.hadGaps || this.form.gapsAreAnswers;
    return this.turns.filter((turn) => turn.answer.unknown || !isAnswer(turn));
  }

  turnsAbout(feature) {
    return this.turns.filter((turn) => turn.feature === feature);
  }
}
