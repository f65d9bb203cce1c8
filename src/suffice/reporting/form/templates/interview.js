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
    const row = { codes: filled(width, NaN), shown: [], barred: [] };
    features.forEach(({ questions }, j) => {
      const turns = this.turnsAbout(j);
      row.barred[j] = turns.some((turn) => turn.answer.unknown);
      row.shown[j] = turns.length > 0 && turns.length === questions.length && !row.barred[j];
      if (row.shown[j]) for (const turn of turns) row.codes[turn.question.place] = turn.answer.code;
    });
    this.row = row;
    this.advice = advise(this.form, row);
    if (this.endedEarly) this.advice = { ...this.advice, next: null, stop: "stopped" };
    const { next } = this.advice;
    this.question = next === null ? null : features[next].questions[this.turnsAbout(next).length];
  }

  turnsAbout(feature) {
    return this.turns.filter((turn) => turn.feature === feature);
  }
}
