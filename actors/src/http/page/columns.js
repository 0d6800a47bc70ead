// The kinds of column that the tables share.
/* exported numberColumn, textColumn, orDash */
"use strict";

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
function numberColumn(title, key, format, style = "") {
  return {title, key, show: (row) => format(key(row)), style: `number ${style}`};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} key
 * @returns {Column<Row>}
 */
function textColumn(title, key, style = "") {
  return {title, key, show: (row) => [named(key(row))], style};
}

/**
 * For a figure whose 0 means that there is none.
 * @param {(value: number) => string} format
 */
function orDash(format) {
  return (/** @type {number} */ value) => value === 0 ? "–" : format(value);
}
