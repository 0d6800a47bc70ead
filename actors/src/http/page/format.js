// Numbers as text, with their units.
/* exported formatCount, formatCounted, formatTime, formatAge, formatMoment, formatBytes, formatRate,
   formatShare, formatRatio, formatLoss, sum */
"use strict";

const wholeNumbers = new Intl.NumberFormat("en");
const timeOfDay = new Intl.DateTimeFormat(undefined, {timeStyle: "medium", hourCycle: "h23"});
const dayOfYear = new Intl.DateTimeFormat("en", {month: "short", day: "numeric"});

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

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

/**
 * The time of day, after the date if that is not today's.
 * @param {number} unixSeconds
 */
function formatMoment(unixSeconds) {
  const moment = new Date(unixSeconds * 1000);
  const isToday = moment.toDateString() === new Date().toDateString();
  return `${isToday ? "" : `${dayOfYear.format(moment)}, `}${timeOfDay.format(moment)}`;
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

/**
 * A transport that measures no round trip measures no loss.
 * @param {ConnectionSnapshot} peer
 */
function formatLoss({loss, rtt_seconds: roundTrip}) {
  return loss > 0 || roundTrip > 0 ? formatShare(loss) : "–";
}
