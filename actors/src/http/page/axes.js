// Where a chart's labels stand.
/* exported linearAxis, logarithmicAxis, timeLabels */
"use strict";

/** @typedef {{ticks: number[], place: (value: number) => number}} Axis A place is from 0 to 1. */

const timeSteps = [10, 15, 30, 60, 120, 300, 600, 900, 1800];
const timeLabelPixels = 66;

/**
 * From zero, in round steps.
 * @param {number[]} values
 * @param {number} least The lowest top, so that noise does not fill the chart.
 * @returns {Axis}
 */
function linearAxis(values, least) {
  const most = Math.max(least, ...values);
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = power * ([1, 2, 5].find((factor) => factor * power * 5 >= most) || 10);
  const steps = Math.ceil(most / step);
  return {
    ticks: Array.from({length: steps + 1}, (_, i) => i * step),
    place: (value) => value / (steps * step),
  };
}

/**
 * In powers of ten, so that a stall of seconds does not flatten drains of microseconds.
 * @param {number[]} values
 * @returns {Axis}
 */
function logarithmicAxis(values) {
  const low = Math.floor(Math.log10(Math.max(1e-6, Math.min(1e-4, ...values))));
  const high = Math.ceil(Math.log10(Math.max(1e-2, ...values)));
  return {
    ticks: Array.from({length: high - low + 1}, (_, i) => 10 ** (low + i)),
    place: (value) => Math.max(0, (Math.log10(value) - low) / (high - low)),
  };
}

/**
 * As many as there is room for.
 * @param {number} seconds
 * @param {number} pixels
 */
function timeLabels(seconds, pixels) {
  const step = timeSteps.find((each) => pixels * each / seconds >= timeLabelPixels) || seconds;
  return Array.from({length: Math.floor(seconds / step) + 1}, (_, i) => {
    const ago = i * step;
    return {ago, text: i === 0 ? "latest" : step >= 60 ? `−${ago / 60} min` : `−${ago} s`};
  });
}
