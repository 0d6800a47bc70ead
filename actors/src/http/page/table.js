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
 * @property {(row: Row) => void} [press] Makes a button of each cell that shows something.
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
   * @param {HTMLElement} card Its buttons with `data-sort` put the largest of that column first.
   * @param {Column<Row>[]} columns
   * @param {string} sortedBy A column's title.
   * @param {(row: Row) => unknown} identify So that rows keep their places while the reader aims at one.
   */
  constructor(card, columns, sortedBy, identify = (row) => row) {
    this.columns = columns;
    this.identify = identify;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row[]} */
    this.shown = [];
    /** @type {(row: Row) => boolean} Whichever column is sorted. */
    this.comesFirst = () => false;
    this.sorted = columns[0];
    this.descending = false;
    this.headers = columns.map((column) => {
      const button = element("button", "", column.title);
      button.addEventListener("click", () =>
        this.sortBy(column.title, column === this.sorted ? !this.descending : undefined));
      const header = element("th", column.style, button);
      header.scope = "col";
      return header;
    });
    this.shortcuts = Array.from(card.querySelectorAll("button[data-sort]"), (button) => {
      const title = String(button.getAttribute("data-sort"));
      button.addEventListener("click", () => this.sortBy(title));
      return {button, title};
    });
    this.hasMouse = false;
    this.body = element("tbody");
    this.body.addEventListener("pointerover", (event) => this.hasMouse = event.pointerType === "mouse");
    const table = element("table", "", element("thead", "", element("tr", "", ...this.headers)), this.body);
    table.setAttribute("aria-label", String(card.getElementsByTagName("h2")[0].textContent));
    this.scroller = element("div", "rows", table);
    this.empty = element("p", "empty");
    this.count = element("p", "note count");
    card.append(this.scroller, this.empty, this.count);
    this.sortBy(sortedBy);
  }

  /**
   * @param {Row[]} rows
   * @param {string} whenEmpty
   */
  show(rows, whenEmpty = "") {
    this.rows = rows;
    setText(this.empty, whenEmpty);
    this.draw();
  }

  /**
   * @param {string} title
   * @param {boolean} [descending]
   */
  sortBy(title, descending) {
    const index = this.columns.findIndex((column) => column.title === title);
    this.sorted = this.columns[index];
    this.descending = descending === undefined ? this.sorted.style.includes("number") : descending;
    this.headers.forEach((header, i) => {
      header.classList.toggle("sorted", i === index);
      header.removeAttribute("aria-sort");
    });
    this.headers[index].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    for (const shortcut of this.shortcuts) {
      shortcut.button.setAttribute("aria-pressed", String(shortcut.title === title && this.descending));
    }
    this.shown = [];
    this.draw();
    this.scroller.scrollTop = 0;
  }

  isAimedAt() {
    const mouse = this.hasMouse ? ", button:hover" : "";  // what a finger has tapped hovers for good
    return this.body.querySelector(`button:focus-visible${mouse}`) !== null;
  }

  /** @param {Row[]} held Those that keep their places. */
  firstRows(held) {
    const places = held.map(this.identify);
    /** @param {Row} row */
    const rank = (row) => {
      const place = places.indexOf(this.identify(row));
      return this.comesFirst(row) ? -1 : place < 0 ? places.length : place;
    };
    const sign = this.descending ? -1 : 1;
    return this.rows.map((row) => ({row, rank: rank(row), by: this.sorted.key(row)}))
        .sort((a, b) => a.rank - b.rank || sign * compareKeys(a.by, b.by))
        .slice(0, mostRows)
        .map(({row}) => row);
  }

  addRow() {
    const line = this.body.insertRow();
    line.append(...this.columns.map(({style, press}) => {
      if (!press) return element("td", style);
      const button = element("button");
      button.addEventListener("click", () => press(this.shown[line.sectionRowIndex]));
      return element("td", `${style} pressable`, button);
    }));
  }

  draw() {
    const held = this.isAimedAt() ? this.shown : [];
    const rows = this.shown = this.firstRows(held);
    while (this.body.rows.length > rows.length) this.body.deleteRow(-1);
    while (this.body.rows.length < rows.length) this.addRow();
    rows.forEach((row, i) => this.columns.forEach((column, j) => {
      const cell = this.body.rows[i].cells[j];
      cell.classList.toggle("sorted", column === this.sorted);
      const target = column.press ? cell.children[0] : cell;
      const shown = column.show(row);
      if (typeof shown === "string") setText(target, shown);
      else setContent(target, shown);
    }));
    this.scroller.hidden = rows.length === 0;
    this.empty.hidden = rows.length > 0;
    const all = this.rows.length;
    const notes = [
      rows.length < all && `Showing the first ${rows.length} of ${formatCount(all)}.`,
      held.length > 1 && "The rows keep their places while one has the mouse or the focus.",
    ];
    setText(this.count, notes.filter(Boolean).join(" "));
  }
}
