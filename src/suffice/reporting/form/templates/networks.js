// The forward passes of a sequential explainer. Each function names the Python that it mirrors.
// Python keeps a row's values and a network's outputs in single precision, so these round there too.

// These constants are part of the model format.
const TAIL = 4;
const [LINE, BOWL, RAMP, CATEGORY, GAP] = [0, 1, 2, 3, 4];
const LIMITS = { [LINE]: 6, [BOWL]: 3, [RAMP]: 0.5 };
const [LOG_SHARPNESS_OFFSET, MOST_LOG_SHARPNESS, FREE_TERM_WEIGHT] = [-1, 5, 0.3];
const [LOG_GAIN_OFFSET, MOST_LOG_GAIN] = [-3, 3];

const ACTIVATIONS = {
  silu: (x) => (x / 2) * (1 + Math.tanh(x / 2)),
  selu: (x) => 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * Math.expm1(x)),
};

// TableSpace.scaled. A category has no centre, and keeps its code.
function scaledValues({ centre, scale }, codes) {
  return codes.map((code, j) => {
    if (Number.isNaN(centre[j])) return code;
    const standard = Math.fround((code - centre[j]) / (TAIL * scale[j]));
    return TAIL * Math.fround(Math.asinh(clip(standard, -1e30, 1e30)));
  });
}

// TableInputs
function tableInputs({ source, owner, shape, centre, slope, amplitude }, values, shown) {
  function response(i) {
    const value = values[source[i]];
    if (shape[i] === GAP) return Number(Number.isNaN(value));
    if (Number.isNaN(value)) return 0;
    const t = (value - centre[i]) * slope[i];
    if (shape[i] === CATEGORY) return Number(t === 0);
    const cut = clip(t, -LIMITS[shape[i]], LIMITS[shape[i]]);
    return shape[i] === BOWL ? (cut ** 2 - 1) / 2 : cut;
  }
  return owner.map((feature, i) => (shown[feature] ? response(i) * (amplitude?.[i] ?? 1) : 0));
}

// Dense
function dense({ weight, bias }, inputs) {
  const outputs = bias.slice();
  inputs.forEach((input, i) => {
    if (input === 0) return;
    for (let j = 0; j < outputs.length; j++) outputs[j] += input * weight[i * outputs.length + j];
  });
  return outputs;
}

// MaskedMLP
function networkOutputs({ inputs, layers, activation }, values, shown, context = 0) {
  let outputs = dense(layers[0], [
    ...tableInputs(inputs, values, shown),
    ...shown.map(Number),
    context,
  ]);
  for (const layer of layers.slice(1)) outputs = dense(layer, outputs.map(ACTIVATIONS[activation]));
  return outputs.map(Math.fround);
}

// Predictor and Head: the chance of each class, or of each knot of a regression.
function levelChances({ network, prior, places }, values, shown) {
  const outputs = networkOutputs(network, values, shown);
  if (!places) return softmax(prior.map((log, k) => log + outputs[k]));
  const [middle, logSharpness, ...free] = outputs;
  const sharpness = Math.exp(Math.min(logSharpness + LOG_SHARPNESS_OFFSET, MOST_LOG_SHARPNESS));
  const bell = (place) =>
    Math.exp(LOG_SHARPNESS_OFFSET) * place ** 2 - sharpness * (place - middle) ** 2;
  return softmax(prior.map((log, k) => log + bell(places[k]) + FREE_TERM_WEIGHT * free[k]));
}

// Prototypes, which take the place of the policy's network on some very wide tables.
function prototypeOutputs(
  { source, owner, low, span, means, logCounts, sharpness },
  values,
  shown,
) {
  const seen = [...source.keys()].filter(
    (i) => shown[owner[i]] && !Number.isNaN(values[source[i]]),
  );
  const shares = seen.map((i) => clip((values[source[i]] - low[i]) / span[i], 0, 1));
  const levels = logCounts.map((counts, level) => {
    const mean = (p, i) => means[(level * counts.length + p) * source.length + i];
    const logChance = (m, share) => share * Math.log(m) + (1 - share) * Math.log1p(-m);
    const logs = counts.map(
      (log, p) => log + sharpness * sum(seen.map((i, k) => logChance(mean(p, i), shares[k]))),
    );
    const weights = softmax(logs);
    return {
      logTotal: largest(logs) - Math.log(largest(weights)),
      expected: source.map((_, i) => sum(weights.map((weight, p) => weight * mean(p, i)))),
    };
  });
  const chances = softmax(levels.map((level) => level.logTotal));
  const variances = filled(shown.length, 0);
  owner.forEach((feature, i) => {
    const expected = levels.map((level) => level.expected[i]);
    const centre = dot(chances, expected);
    variances[feature] += dot(
      chances,
      expected.map((value) => (value - centre) ** 2),
    );
  });
  return variances.map((v) => Math.fround(Math.log(v + 1e-30) / 2 - LOG_GAIN_OFFSET));
}

// Policy.gains: each feature's expected gain less its price, or -Infinity if it is not among the choices.
function policyGains({ network, prototypes, context, prices, opening }, values, shown, choices) {
  const outputs = network
    ? networkOutputs(network, values, shown, context)
    : prototypeOutputs(prototypes, values, shown);
  const gains = outputs.map((output, j) => {
    const gain = Math.exp(Math.min(Math.fround(output + LOG_GAIN_OFFSET), MOST_LOG_GAIN));
    return choices[j] ? Math.fround(Math.fround(gain) - prices[j]) : -Infinity;
  });
  if (opening !== null && choices[opening] && !shown.includes(true)) {
    const top = largest(gains);
    gains[opening] = Math.fround(top + 1e-3 * Math.abs(top) + 1e-6);
  }
  return gains;
}
