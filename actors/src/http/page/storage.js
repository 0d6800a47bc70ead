// What this tab keeps across a reload.
/* exported Kept */
"use strict";

class Kept {
  /** @param {string} name */
  constructor(name) {
    this.key = `tickferry ${name} ${location.pathname}`;  // a proxy may serve several from one origin
    this.value = "";
    try {
      this.value = sessionStorage.getItem(this.key) || "";
    } catch (error) {
      // A browser may forbid storage. The value then lasts until a reload.
    }
  }

  /** @param {string} value Empty to forget it. */
  set(value) {
    this.value = value;
    try {
      if (value) sessionStorage.setItem(this.key, value);
      else sessionStorage.removeItem(this.key);
    } catch (error) {
      // As above.
    }
  }
}
