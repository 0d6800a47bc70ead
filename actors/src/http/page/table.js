// A table that sorts. Its rows are changed in place, which keeps the focus and the scroll position.
/* exported Table */
"use strict";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} key What it sorts by.
 * @property {(row: Row) => string | Content} show
 * @property {string} style The classes of its cells. With "number", the largest comes first.
 */

const mostRows = 100;
const alphabet = new Intl.Collator("en", {numeric: true});

/**
 * @param {number | string} a
 * @param {number | string} b
 */
function compareKeys(a, b) {
  return typeof a === "number" ? a - Number(b) : alphabet.compare(a, String(b));
}

/** @template Row */
class Table {
  /**
   * @param {HTMLElement} card
   * @param {Column<Row>[]} columns
   * @param {string} sortedBy A column's title.
   */
  constructor(card, columns, sortedBy) {
    this.columns = columns;
    /** @type {Row[]} */
    this.rows = [];
    this.sorted = -1;
    this.descending = false;
    this.headers = columns.map((column, index) => {
      const button = element("button", "", column.title);
      button.addEventListener("click", () => this.sortBy(index));
      const header = element("th", column.style, button);
      header.scope = "col";
      return header;
    });
    this.body = element("tbody");
    const table = element("table", "", element("thead", "", element("tr", "", ...this.headers)), this.body);
    table.setAttribute("aria-label", String(card.getElementsByTagName("h2")[0].textContent));
    this.scroller = element("div", "rows", table);
    this.empty = element("p", "empty");
    this.count = element("p", "note count");
    card.append(this.scroller, this.empty, this.count);
    this.sortBy(columns.findIndex((column) => column.title === sortedBy));
  }

  /**
   * @param {Row[]} rows
   * @param {string} whenEmpty
   */
  show(rows, whenEmpty) {
    this.rows = rows;
    setText(this.empty, whenEmpty);
    this.draw();
  }

  /** @param {number} index */
  sortBy(index) {
    this.descending = index === this.sorted ? !this.descending : this.columns[index].style.includes("number");
    this.sorted = index;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[index].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.draw();
    this.scroller.scrollTop = 0;
  }

  firstRows() {
    const {key} = this.columns[this.sorted];
    const sign = this.descending ? -1 : 1;
    return this.rows.map((row) => ({row, by: key(row)}))
        .sort(({by: a}, {by: b}) => sign * compareKeys(a, b))
        .slice(0, mostRows)
        .map(({row}) => row);
  }

  draw() {
    const rows = this.firstRows();
    while (this.body.rows.length > rows.length) this.body.deleteRow(-1);
    while (this.body.rows.length < rows.length) {
      this.body.insertRow().append(...this.columns.map((column) => element("td", column.style)));
    }
    rows.forEach((row, i) => this.columns.forEach((column, j) => {
      const cell = this.body.rows[i].cells[j];
      const shown = column.show(row);
      if (typeof shown === "string") setText(cell, shown);
      else setContent(cell, shown);
    }));
    this.scroller.hidden = rows.length === 0;
    this.empty.hidden = rows.length > 0;
    this.count.hidden = rows.length === this.rows.length;
    setText(this.count, `Showing the first ${rows.length} of ${formatCount(this.rows.length)}.`);
  }
}
