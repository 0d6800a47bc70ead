// Numbers as text, with their units.
/* exported formatCount, formatCounted, formatTime, formatAge, formatBytes, formatRate, formatShare,
   formatRatio */
"use strict";

const wholeNumbers = new Intl.NumberFormat("en");

/** @param {number} count */
function formatCount(count) {
  return wholeNumbers.format(count);
}

/**
 * @param {number} count
 * @param {string} one
 */
function formatCounted(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/**
 * Three digits, in the largest unit that fits.
 * @param {number} value
 * @param {string[]} units Each is 1,000 of the one before.
 */
function inUnits(value, units) {
  let step = 0;
  for (; value >= 999.5 && step < units.length - 1; ++step) value /= 1000;
  const digits = value < 1 ? Number(value.toFixed(2)) : Number(value.toPrecision(3));
  return `${digits} ${units[step]}`;
}

/** @param {number} seconds */
function formatTime(seconds) {
  return seconds === 0 ? "0 s" : inUnits(seconds * 1e6, ["µs", "ms", "s"]);
}

/** @param {number} seconds */
function formatAge(seconds) {
  const whole = Math.floor(seconds);
  const minutes = Math.floor(whole / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${whole} s`;
  if (hours === 0) return `${minutes} min ${whole % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
  return inUnits(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]);
}

/** @param {number} bytesPerSecond */
function formatRate(bytesPerSecond) {
  return `${formatBytes(Math.round(bytesPerSecond))}/s`;
}

/** @param {number} ratio */
function formatRatio(ratio) {
  return `${ratio.toFixed(1)}×`;
}

/** @param {number} share From 0 to 1. */
function formatShare(share) {
  return `${Number((share * 100).toFixed(1))}%`;
}
