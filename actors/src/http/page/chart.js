// A chart of some series over time, with its axes and legend.
/* exported Chart, linearAxis, logarithmicAxis */
"use strict";

/**
 * @typedef {{at: number, value: number}} Point A value of NaN breaks the line.
 * @typedef {{name: string, points: Point[], dots?: boolean}} Series
 * @typedef {{ticks: number[], place: (value: number) => number}} Axis A place is from 0 to 1.
 */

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
 * @param {Series} series
 * @param {(at: number) => number} x
 * @param {(value: number) => number} y
 */
function outline(series, x, y) {
  let joined = false;
  let path = "";
  for (const {at, value} of series.points) {
    const known = Number.isFinite(value);
    const place = `${x(at).toFixed(1)} ${y(value).toFixed(1)}`;
    if (known) path += joined ? `L${place}` : `M${place}h0`;  // "h0" shows a point that stands alone
    joined = known && !series.dots;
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
    card.append(element("div", "plot", this.picture, this.empty), this.legend);
  }

  /**
   * @param {Series[]} all
   * @param {Trend} trend
   * @param {number} span In seconds.
   * @param {string} whenEmpty
   */
  draw(all, trend, span, whenEmpty) {
    const end = trend.latestAt;
    const start = end - span;
    const shown = all.map((series) => ({...series, points: series.points.filter(({at}) => at >= start)}));
    const values = shown.flatMap(({points}) => points.map(({value}) => value)).filter(Number.isFinite);
    const axis = this.makeAxis(values);

    const {width, height} = this.picture.getBoundingClientRect();
    const [left, right, top, bottom] = [60, width - 6, 18, height - 24];
    const x = (/** @type {number} */ at) => left + (right - left) * Math.max(0, at - start) / span;
    const y = (/** @type {number} */ value) => bottom - (bottom - top) * axis.place(value);

    const parts = [];
    const stalls = trend.stalls.filter((stall) => stall.to > start);
    for (const {from, to} of stalls) {
      const band = {x: x(from), y: top, width: x(to) - x(from), height: bottom - top};
      parts.push(shape("rect", {class: "stall", ...band}));
    }
    for (const tick of axis.ticks) {
      parts.push(shape("line", {class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick)}),
                 shape("text", {"x": left - 6, "y": y(tick) + 4, "text-anchor": "end"}, this.format(tick)));
    }
    const labels = span > 60 ? 5 : 3;
    for (let i = 0; i <= labels; ++i) {
      const ago = span * i / labels;
      const place = {"x": x(end - ago), "y": height - 7, "text-anchor": i === 0 ? "end" : "middle"};
      parts.push(shape("text", place, i === 0 ? "latest" : span > 60 ? `−${ago / 60} min` : `−${ago} s`));
    }
    for (const at of trend.restarts.filter((restart) => restart > start)) {
      parts.push(shape("line", {class: "mark", x1: x(at), x2: x(at), y1: top - 14, y2: bottom}),
                 shape("text", {"x": x(at) - 3, "y": top - 6, "text-anchor": "end"}, "restart"));
    }
    const styles = shown.map((series, i) => series.dots ? "dots" : `series-${i}`);
    parts.push(...shown.map((series, i) => shape("path", {class: styles[i], d: outline(series, x, y)})));
    this.picture.replaceChildren(...parts);

    const entries = shown.map((series, i) => element("li", styles[i], ...this.describe(series)));
    if (stalls.length > 0) entries.push(element("li", "stall", "stall"));
    setContent(this.legend, entries);
    setText(this.empty, whenEmpty);
    this.empty.hidden = values.length > 0;
  }

  /**
   * Its name and latest value.
   * @param {Series} series
   * @returns {Content}
   */
  describe({name, points, dots}) {
    if (dots) return [name];
    const latest = points.length > 0 ? points[points.length - 1].value : NaN;
    const shown = Number.isFinite(latest) ? this.format(latest) : "–";
    return [element("bdi", "", name), " ", element("b", "", shown)];
  }
}
