// Read the page's data, and do arithmetic on lists of numbers.
"use strict";

const ARRAY_TYPES = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

// For JSON.parse. An array of several dimensions comes back flat, row after row.
function revive(key, value) {
  if (value?.special) return Number(value.special);
  if (!value?.dtype) return value;
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  return Array.from(new ARRAY_TYPES[value.dtype](bytes.buffer));
}

const filled = (length, value) => new Array(length).fill(value);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const dot = (numbers, others) => sum(numbers.map((number, i) => number * others[i]));
const clip = (number, low, high) => Math.min(Math.max(number, low), high);

// As in NumPy, the first of several equal numbers wins.
const argmax = (numbers) => numbers.reduce((best, x, i) => (x > numbers[best] ? i : best), 0);
const largest = (numbers) => numbers[argmax(numbers)];

function softmax(logs) {
  const peak = largest(logs);
  const weights = logs.map((log) => Math.exp(log - peak));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

// Gauss-Jordan elimination. Each row of a positive definite matrix has its right-hand side last.
function solve(system) {
  const rows = [...system];
  for (const i of rows.keys()) {
    const pivot = rows[i].map((value) => value / rows[i][i]);
    for (const [k, row] of rows.entries())
      rows[k] = k === i ? pivot : row.map((value, j) => value - row[i] * pivot[j]);
  }
  return rows.map((row) => row.at(-1));
}
