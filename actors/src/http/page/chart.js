// A chart of some series over time, with its axes and legend.
/* exported Chart */
"use strict";

/**
 * @typedef {{at: number, value: number, afterGap?: boolean}} Point A value of NaN breaks the line too.
 * @typedef {{name: string, style: string, points: Point[]}} Series The style "dots" has no line.
 */

const restartLabelPixels = 48;

/**
 * @param {Series} series
 * @param {(at: number) => number} x
 * @param {(value: number) => number} y
 */
function outline(series, x, y) {
  let joined = false;
  let path = "";
  for (const {at, value, afterGap} of series.points) {
    const known = Number.isFinite(value);
    const place = `${x(at).toFixed(1)} ${y(value).toFixed(1)}`;
    if (known) path += joined && !afterGap ? `L${place}` : `M${place}h0`;  // "h0" shows a lone point
    joined = known && series.style !== "dots";
  }
  return path;
}

class Chart {
  /**
   * @param {HTMLElement} card
   * @param {(values: number[]) => Axis} makeAxis
   * @param {(value: number) => string} format
   */
  constructor(card, makeAxis, format) {
    this.makeAxis = makeAxis;
    this.format = format;
    this.picture = shape("svg", {"role": "img", "aria-label": `${card.children[0].textContent} over time`});
    this.empty = element("p", "empty");
    this.legend = element("ul", "legend");
    const plot = element("div", "plot", this.picture, this.empty);
    this.readout = new Readout(plot, (line, value) => this.describe(line, value));
    card.append(plot, this.legend);
  }

  /**
   * @param {Series[]} all
   * @param {Period} period
   * @param {string} whenEmpty
   */
  draw(all, {start, end, stalls, restarts}, whenEmpty) {
    const values = all.flatMap(({points}) => points.map(({value}) => value)).filter(Number.isFinite);
    const axis = this.makeAxis(values);

    const {width, height} = this.picture.getBoundingClientRect();
    const [left, right, top, bottom] = [60, width - 6, 18, height - 24];
    const span = Math.round(end - start);
    const x = (/** @type {number} */ at) => left + (right - left) * Math.max(0, at - start) / span;
    const y = (/** @type {number} */ value) => bottom - (bottom - top) * axis.place(value);

    const parts = [];
    for (const {from, to} of stalls) {
      const band = {x: x(from), y: top, width: Math.max(2, x(to) - x(from)), height: bottom - top};
      parts.push(shape("rect", {class: "stall", ...band}));
    }
    for (const tick of axis.ticks) {
      parts.push(shape("line", {class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick)}),
                 shape("text", {"x": left - 6, "y": y(tick) + 4, "text-anchor": "end"}, this.format(tick)));
    }
    for (const {ago, text} of timeLabels(span, right - left)) {
      const anchor = ago === 0 ? "end" : "middle";
      parts.push(shape("text", {"x": x(end - ago), "y": height - 5, "text-anchor": anchor}, text));
    }
    restarts.forEach((at, i) => {
      parts.push(shape("line", {class: "mark", x1: x(at), x2: x(at), y1: top - 14, y2: bottom}));
      if (i > 0 && x(at) - x(restarts[i - 1]) < restartLabelPixels) return;
      parts.push(shape("text", {"x": x(at) - 3, "y": top - 6, "text-anchor": "end"}, "restart"));
    });
    parts.push(...all.map((series) => shape("path", {class: series.style, d: outline(series, x, y)})));
    this.picture.replaceChildren(...parts);

    const lines = all.filter(({style}) => style !== "dots");
    const entries = all.map((series) => {
      const [latest] = series.points.slice(-1);
      if (lines.includes(series)) return this.describe(series, latest ? latest.value : NaN);
      return element("li", series.style, series.name);
    });
    if (stalls.length > 0) entries.push(element("li", "stall", "stall"));
    setContent(this.legend, entries);
    setText(this.empty, whenEmpty);
    this.empty.hidden = values.length > 0;
    this.readout.follow({lines: values.length > 0 ? lines : [], x, y});
  }

  /**
   * @param {Series} series
   * @param {number} value
   */
  describe({name, style}, value) {
    const shown = Number.isFinite(value) ? this.format(value) : "–";
    return element("li", style, named(name), " ", element("b", "", shown));
  }
}
