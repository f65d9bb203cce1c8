// Boosted trees, lines and flow charts. In a row of values, NaN is a gap.

// Forest.predict: each class's chance, or a regression's estimate alone in its list.
function forestEstimates(forest, values) {
  const { nodes, leaves, column, threshold, gapLeft, leftLevels } = forest;
  const goesLeft = (test, value = values[column[test]]) => {
    if (Number.isNaN(value)) return gapLeft[test];
    return leftLevels[test] ? leftLevels[test].includes(value) : value <= threshold[test];
  };
  // The nodes come depth first, so reading a whole subtree also moves on to the next one.
  let [node, leaf] = [0, 0];
  function subtreeScore() {
    const test = nodes[node++];
    if (test < 0) return leaves[leaf++];
    const left = subtreeScore();
    const right = subtreeScore();
    return goesLeft(test) ? left : right;
  }
  const scores = forest.base.slice();
  for (let tree = 0; node < nodes.length; tree++) scores[tree % scores.length] += subtreeScore();
  if (forest.classes === 0) return scores;
  return softmax(forest.classes === 2 ? [0, scores[0]] : scores);
}

// Line.predict. A term's level is -1 for a number, -2 for a gap, and else a category.
function lineEstimates({ source, level, centre, scale, weights, intercept }, values) {
  const terms = source.map((column, i) => {
    const value = values[column];
    const read = [Number(Number.isNaN(value)), value][level[i] + 2] ?? Number(value === level[i]);
    return Math.max(-10, Math.min((read - centre[i]) / scale[i] || 0, 10));
  });
  const scores = weights.map((row, k) => intercept[k] + dot(row, terms));
  return scores.length === 1 ? scores : softmax(scores);
}

// Tree.passes: whether a value answers the question at a node with yes.
function answersYes(chart, node, value) {
  if (Number.isNaN(value)) return Boolean(chart.gaps[node]);
  const threshold = chart.threshold[node];
  return Number.isNaN(threshold) ? chart.members[node].includes(value) : value <= threshold;
}

// Tree.chances_of_ending. A walk ends at a leaf, or at a question that is still to be asked.
// At a question that cannot be answered, it goes either way as often as the training rows did.
function chancesOfEnding(chart, { codes, shown, barred }) {
  const chances = chart.yes.map((_, node) => Number(node === 0));
  chart.yes.forEach((yes, node) => {
    const feature = chart.feature[node];
    if (yes < 0 || !(shown[feature] || barred[feature])) return;
    const share = shown[feature]
      ? Number(answersYes(chart, node, asPrinted(codes[chart.column[node]])))
      : chart.yesShare[node];
    chances[yes] = chances[node] * share;
    chances[yes + 1] = chances[node] * (1 - share);
    chances[node] = 0;
  });
  return chances;
}

// RawTableSpace.scaled: single precision's 0.3, which is 0.30000001, meets a threshold of 0.3.
function asPrinted(value) {
  const printed = Number(value.toPrecision(7));
  return !Number.isInteger(value) && Math.fround(printed) === value ? printed : value;
}
