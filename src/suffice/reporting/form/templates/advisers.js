// What to ask next, and the prediction so far, as next_feature gives them in Python.
//
// A row has the `codes` of its columns, and marks the features that are `shown`, those that are
// `barred` because they cannot be had, and those that are `charged`. The advice has the `next`
// feature or the reason to `stop`, and the `estimates`: each class's chance, or a regression's
// estimate alone in its list.

function advise(form, row) {
  const adviser = {
    sequential: adviseSequence,
    flowchart: adviseChart,
    subset: adviseSubset,
    scales: adviseScales,
  }[form.model.kind];
  const { next = null, stop = null, estimates } = adviser(form, withinCap(form, row));
  const decision = estimates && decide(form.outcome, estimates);
  return { next, stop, estimates, decision, cost: costOf(form, row.charged) };
}

// StepwiseExplainer._partly_known: what was spent on a group that stays hidden counts toward a cap.
function withinCap(form, row) {
  const { barred, charged } = row;
  if (!charged.some((paid, j) => paid && barred[j])) return row;
  const room = form.maxCost * (1 + 1e-9) - costOf(form, charged);
  const tooDear = (j) => !charged[j] && form.features[j].cost > room;
  return { ...row, barred: barred.map((isBarred, j) => isBarred || tooDear(j)) };
}

function costOf(form, shown) {
  return sum(form.features.map((feature, j) => (shown[j] ? feature.cost : 0)));
}

// The index of the class that is decided on, or a regression's estimate.
function decide({ classes, positive, threshold }, estimates) {
  if (!classes) return estimates[0];
  if (threshold === null) return argmax(estimates);
  if (estimates[positive] >= threshold) return positive;
  return argmax(estimates.map((chance, k) => (k === positive ? -1 : chance)));
}

// The first of the features that is still to be asked about, or -1.
function firstDue(features, { shown, barred }) {
  return features.findIndex((wanted, j) => wanted && !shown[j] && !barred[j]);
}

// A fixed subset. Its trees were fitted on whole rows, so it predicts only at the end.
// A value that cannot be had is a gap to them, and from gaps alone there is no prediction.
function adviseSubset({ features, model }, row) {
  const next = firstDue(features, row);
  if (next >= 0) return { next, estimates: null };
  if (row.codes.every(Number.isNaN)) return { stop: "unanswered", estimates: null };
  const share = (1 - model.lineShare) / model.forests.length;
  const parts = model.forests.map((forest) => [share, forestEstimates(forest, row.codes)]);
  if (model.line) parts.push([model.lineShare, lineEstimates(model.line, row.codes)]);
  const mixed = (k) => sum(parts.map(([weight, estimates]) => weight * estimates[k]));
  return { stop: "selected", estimates: parts[0][1].map((_, k) => Math.max(mixed(k), model.least)) };
}

// ColumnSelector.estimate: each full scale's score, from the items of a short questionnaire.
function adviseScales({ features, model }, row) {
  const next = firstDue(features, row);
  if (next >= 0) return { next, estimates: null };
  if (row.codes.every(Number.isNaN)) return { stop: "unanswered", estimates: null };
  const centred = model.dimensions.map(({ place, level, gapCounts, mean, reach }) => {
    const code = row.codes[place];
    const isPlain = level < 0 || (Number.isNaN(code) && !gapCounts);
    return clip((isPlain ? code : Number(code === level)) - mean, -reach, reach);
  });
  const values = withGapsFilled(centred, model.precision);
  const estimates = model.scales.map(({ weights, intercept }) => intercept + dot(weights, values));
  return { stop: "selected", estimates };
}

// Ridge.filled
function withGapsFilled(values, precision) {
  const gaps = [...values.keys()].filter((j) => Number.isNaN(values[j]));
  const known = values.map((value) => value || 0);
  const system = gaps.map((i) => [...gaps.map((j) => precision[i][j]), -dot(precision[i], known)]);
  solve(system).forEach((value, k) => (known[gaps[k]] = value));
  return known;
}

// Flowchart.next_feature
function adviseChart({ model: chart }, row) {
  const ends = chancesOfEnding(chart, row);
  const estimates = chart.mean[0].map((_, k) =>
    dot(
      ends,
      chart.mean.map((mean) => mean[k]),
    ),
  );
  const due = firstDue(chart.included, row);
  if (due >= 0) return { next: due, estimates };
  const needed = filled(row.shown.length, 0);
  ends.forEach((chance, node) => {
    if (chart.yes[node] >= 0) needed[chart.feature[node]] += chance;
  });
  if (largest(needed) > 0) return { next: argmax(needed), estimates };
  return { stop: largest(ends) === 1 ? "enough" : "exhausted", estimates };
}

// SequentialExplainer.next_feature and RevealModel.stops
function adviseSequence(form, row) {
  const { model, maxCost } = form;
  const { included, open, prerequisites } = model.constraints;
  const { shown, barred } = row;
  const values = scaledValues(model, row.codes);
  const estimates = sequenceEstimates(form, values, row);
  const due = firstDue(included, row);
  if (due >= 0) return { next: due, estimates };

  const left = open.map((isOpen, j) => Boolean(isOpen) && !shown[j] && !barred[j]);
  for (const [later, earlier] of prerequisites) left[later] &&= shown[earlier];
  const room = maxCost * (1 + 1e-9) - costOf(form, shown);
  const choices = left.map((isLeft, j) => isLeft && form.features[j].cost <= room);
  const steps = dot(open, shown);
  const gainsAmong = (features) => policyGains(model.policy, values, shown, features);
  const carriesOn = (gains) => wantsMore(form, { values, shown, steps, estimates }, largest(gains));

  const gains = gainsAmong(choices);
  if (choices.includes(true) && steps < model.mostSteps && carriesOn(gains)) {
    return { next: argmax(gains), estimates };
  }
  let stop = model.stopRule ? "sure" : "enough";
  if (model.stopRule?.refers && steps === sum(open)) stop = "referred";
  else if (!left.includes(true)) stop = "exhausted";
  else if (steps >= model.mostSteps) stop = "max_features";
  else if (maxCost < Infinity && carriesOn(gainsAmong(left))) stop = "max_cost";
  return { stop, estimates };
}

// The predictor's estimates, with a FixedOrder's line or a TreeBlend's trees where they apply.
function sequenceEstimates({ model, outcome }, values, { shown, codes }) {
  const chances = levelChances(model.predictor, values, shown);
  let estimates = outcome.classes ? chances : [dot(chances, model.knots)];
  const { fixedOrder, treeBlend } = model;
  const isShown = (mask) => mask.every((used, j) => Boolean(used) === shown[j]);
  const blend = (share, others) => estimates.map((own, k) => own + share * (others[k] - own));
  const line = fixedOrder?.lines[fixedOrder.masks.findIndex(isShown)];
  if (line) {
    const read = codes.filter((_, j) => shown[fixedOrder.owner[j]]);
    estimates = blend(fixedOrder.share, lineEstimates(line, read));
  }
  if (!treeBlend || !isShown(treeBlend.features)) return estimates;
  const read = treeBlend.columns.map((j) => values[j]);
  return blend(treeBlend.share, forestEstimates(treeBlend.forest, read));
}

// RevealModel.rule
function wantsMore(form, state, bestGain) {
  const { model, outcome } = form;
  if (state.steps === 0 && model.mustReveal) return true;
  const rule = model.stopRule;
  if (rule) return disagreementRisk(form, state) / (1 + rule.depth_discount * state.steps) > rule.level;
  if (bestGain > model.leastGain) return true;
  if (!model.band) return false;
  return Math.abs(state.estimates[outcome.positive] - (outcome.threshold || 0.5)) <= model.band;
}

// StopRule.disagreement_risk
function disagreementRisk({ model, outcome }, { values, shown, estimates }) {
  const { forecaster, weights, tolerance } = model.stopRule;
  const chances = levelChances(forecaster, values, shown);
  const decision = decide(outcome, estimates);
  if (tolerance === null)
    return dot(
      chances,
      weights.map((w, k) => (k === decision ? 0 : w)),
    );
  const spread = dot(
    chances,
    model.knots.map((knot) => (knot - decision) ** 2),
  );
  return spread / (spread + tolerance ** 2);
}
