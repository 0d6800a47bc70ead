// Gives a chart's time and values under the mouse, a finger or the arrow keys.
/* exported Readout */
"use strict";

/**
 * @typedef {object} Plotted
 * @property {Series[]} lines Their points are at the same times.
 * @property {(at: number) => number} x
 * @property {(value: number) => number} y
 */

/** Within this, the height chooses among the points, so that one spike in an hour can be picked. */
const reachPixels = 8;
const arrowSteps = new Map([["ArrowLeft", -1], ["ArrowRight", 1]]);

class Readout {
  /**
   * @param {HTMLElement} plot
   * @param {(line: Series, value: number) => HTMLElement} describe
   */
  constructor(plot, describe) {
    this.plot = plot;
    this.describe = describe;
    /** @type {Plotted} */
    this.plotted = {lines: [], x: Number, y: Number};
    /** The time that is picked, or NaN. */
    this.at = NaN;
    this.rule = element("div", "rule");
    this.box = element("ul", "readout");
    plot.append(this.rule, this.box);
    plot.tabIndex = 0;
    plot.addEventListener("pointerdown", (event) => this.pickNear(event));
    plot.addEventListener("pointermove", (event) => this.pickNear(event));
    plot.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "mouse") this.pick(NaN);  // a finger leaves as soon as it has tapped
    });
    plot.addEventListener("blur", () => this.pick(NaN));
    plot.addEventListener("keydown", (event) => this.step(arrowSteps.get(event.key)));
  }

  get times() {
    return this.plotted.lines.slice(0, 1).flatMap(({points}) => points.map(({at}) => at));
  }

  /** @param {Plotted} plotted */
  follow(plotted) {
    this.plotted = plotted;
    this.pick(this.at);
  }

  /** @param {PointerEvent} event */
  pickNear({clientX, clientY}) {
    const {lines, x, y} = this.plotted;
    const {left, top, height} = this.plot.getBoundingClientRect();
    let best = {at: NaN, distance: Infinity};
    for (const {at, value} of lines.flatMap(({points}) => points)) {
      const across = Math.abs(left + x(at) - clientX);
      const inReach = across <= reachPixels && Number.isFinite(value);
      const up = inReach ? Math.abs(top + y(value) - clientY) : height;
      const distance = across + up / 4;
      if (distance < best.distance) best = {at, distance};
    }
    this.pick(best.at);
  }

  /** @param {number | undefined} by */
  step(by) {
    if (!by) return;
    const {times} = this;
    const index = times.indexOf(this.at);
    this.pick(times[index < 0 ? times.length - 1 : index + by] || this.at);
  }

  /** @param {number} at */
  pick(at) {
    this.at = at;
    const index = this.times.indexOf(at);
    this.rule.hidden = this.box.hidden = index < 0;
    if (index < 0) return;
    const {lines, x} = this.plotted;
    setContent(this.box, [element("li", "moment", formatMoment(at)),
                          ...lines.map((line) => this.describe(line, line.points[index].value))]);
    this.rule.style.left = `${x(at)}px`;
    const beside = x(at) > this.plot.clientWidth / 2 ? x(at) - 8 - this.box.offsetWidth : x(at) + 8;
    this.box.style.left = `${Math.max(0, Math.min(beside, this.plot.clientWidth - this.box.offsetWidth))}px`;
  }
}
