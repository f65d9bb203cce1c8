// One interview: the answers so far, and the question that they lead to. It knows nothing of the page.

const DONT_KNOW = { code: NaN, text: "Don’t know", unknown: true };

class Interview {
  constructor(form) {
    this.form = form;
    // Each turn has a `feature`, one of its `questions` and an `answer`.
    this.turns = [];
    this.endedEarly = false;
    this.update();
  }

  answer(answer) {
    this.turns.push({ feature: this.advice.next, question: this.question, answer });
    this.update();
  }

  endEarly() {
    this.endedEarly = true;
    this.update();
  }

  undo() {
    if (!this.endedEarly) this.turns.pop();
    this.endedEarly = false;
    this.update();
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
    if (this.endedEarly) this.advice = { ...this.advice, next: null, stop: "stopped" };
    // stop_when_lacking
    if (this.advice.stop && (this.endedEarly || this.lacking().length)) {
      const none = { stop: "unanswered", estimates: null, decision: null };
      if (row.codes.every(Number.isNaN)) Object.assign(this.advice, none);
      else if (["enough", "sure"].includes(this.advice.stop)) this.advice.stop = "incomplete";
    }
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
