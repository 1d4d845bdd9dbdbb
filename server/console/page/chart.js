// A result as lines or bars, in SVG. The pointer and the arrow keys show the exact values at a place.

import { html, note, svg } from "./dom.js";
import { NO_COLUMN, buildSeries, guessChoices, numberTicks, numericColumns, roundStep, timeTicks } from "./series.js";

const MARGIN = { top: 14, right: 32, bottom: 32, left: 64 };
const LETTER_PIXELS = 6.5;
const MOST_DOTS = 40;

const swatch = (name, index) => html("span", { class: `swatch clipped series-${index}` }, name);

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);

// Round bounds around all values. Bars start at zero, and so do lines that come near it.
function valueRange(series, needsZero, tickCount) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of series.flatMap(({ cells }) => cells.map(parseFloat)).filter(Number.isFinite)) {
    [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  if (needsZero || low >= high || low < high / 2) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
  if (low === high) high = 1;
  const step = roundStep(high - low, tickCount);
  return [Math.floor(low / step) * step, Math.ceil(high / step) * step, step];
}

// Of the points in one column of pixels only the highest and the lowest count. A NULL breaks the line.
function linePath(points) {
  let path = "";
  let isBroken = true;
  for (const [x, column] of Map.groupBy(points, (point) => Math.round(point.x))) {
    const ys = column
      .map((point) => point.y)
      .filter(Number.isFinite)
      .sort((a, b) => a - b);
    if (ys.length > 0) path += `${isBroken ? "M" : "L"}${x} ${ys[0].toFixed(1)}V${ys.at(-1).toFixed(1)}`;
    isBroken = ys.length === 0;
  }
  return path;
}

// One drawing, for one size.
class Plot {
  constructor(data, kind, width, height) {
    Object.assign(this, { data, width, height, bottom: height - MARGIN.bottom, right: width - MARGIN.right });
    const { axis, places, series } = data;
    const spare = axis === "category" || places.length === 1 ? 0.5 : 0;
    this.xRange = [places[0].at - spare, places.at(-1).at + spare];
    this.x = scale(...this.xRange, MARGIN.left, this.right);
    const [low, high, step] = valueRange(series, kind === "bars", Math.max(2, Math.floor(height / 55)));
    this.y = scale(low, high, this.bottom, MARGIN.top);

    this.cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: this.bottom, visibility: "hidden" });
    this.element = svg(
      "svg",
      { width, height, role: "img", "aria-label": `Chart of ${series.map(({ name }) => name).join(", ")}` },
      numberTicks(low, high, Math.round((high - low) / step)).map((tick) => this.#rule(tick)),
      this.#xTicks().map(({ at, label }) =>
        svg("text", { x: this.x(at), y: height - 12, "text-anchor": "middle" }, label),
      ),
      series.map((each, i) =>
        svg("g", { class: `series-${i}` }, kind === "bars" ? this.#bars(each, i) : this.#line(each)),
      ),
      this.cursor,
    );
  }

  // The index of the place that is nearest to a pixel.
  placeAt(pixel) {
    const { places } = this.data;
    const next = places.findIndex(({ at }) => this.x(at) >= pixel);
    if (next <= 0) return next === 0 ? 0 : places.length - 1;
    return this.x(places[next].at) - pixel < pixel - this.x(places[next - 1].at) ? next : next - 1;
  }

  #rule({ at, label }) {
    const y = Math.round(this.y(at)) + 0.5;
    const line = svg("line", { class: "rule", x1: MARGIN.left, x2: this.right, y1: y, y2: y });
    return svg("g", {}, line, svg("text", { x: MARGIN.left - 10, y: y + 4, "text-anchor": "end" }, label));
  }

  #xTicks() {
    const { axis, places } = this.data;
    const count = Math.max(2, Math.floor(this.width / 100));
    if (axis !== "category" && places.length > 1)
      return (axis === "time" ? timeTicks : numberTicks)(...this.xRange, count);
    const band = (this.right - MARGIN.left) / places.length;
    const longest = Math.min(12, Math.max(...places.map(({ label }) => label.length)));
    const stride = Math.ceil(((longest + 2) * LETTER_PIXELS) / band);
    const room = Math.floor((band * stride) / LETTER_PIXELS) - 1;
    const shorten = (text) => (text.length > room ? `${text.slice(0, room - 1)}…` : text);
    return places.filter((_, i) => i % stride === 0).map(({ at, label }) => ({ at, label: shorten(label) }));
  }

  // A place at which the series has no row gives no point.
  #points({ cells }) {
    const point = ({ at }, i) => (cells[i] === undefined ? [] : { x: this.x(at), y: this.y(parseFloat(cells[i])) });
    return this.data.places.flatMap(point);
  }

  #line(series) {
    const points = this.#points(series);
    const dotted = points.length <= MOST_DOTS ? points.filter(({ y }) => Number.isFinite(y)) : [];
    const dots = dotted.map(({ x, y }) => svg("circle", { class: "mark", cx: Math.round(x), cy: y, r: 3 }));
    return [svg("path", { class: "line", d: linePath(points) }), ...dots];
  }

  #bars(series, index) {
    const count = this.data.series.length;
    const width = Math.min(((this.x(1) - this.x(0)) * 0.75) / count, 72);
    const zero = this.y(0);
    const bar = ({ x, y }) => {
      const box = {
        x: x + (index - count / 2) * width,
        y: Math.min(y, zero),
        width: width * 0.92,
        height: Math.abs(y - zero),
      };
      return svg("rect", { class: "mark", rx: Math.min(2, width / 4), ...box });
    };
    return this.#points(series)
      .filter(({ y }) => Number.isFinite(y))
      .map(bar);
  }
}

export class Chart {
  #legend = html("div", { class: "legend" });
  #tip = html("div", { class: "tip", hidden: "" });
  #pointed = 0;

  constructor(container, result) {
    if (numericColumns(result.columns).length === 0) {
      container.replaceChildren(note("A chart needs a column of numbers."));
      return;
    }
    Object.assign(this, { result, choices: guessChoices(result) });
    this.area = html("div", {
      class: "plot",
      tabindex: 0,
      onpointermove: (event) => this.#point(this.plot?.placeAt(event.clientX - this.area.getBoundingClientRect().left)),
      onpointerleave: () => this.#point(undefined),
      onkeydown: (event) => this.#onKey(event),
    });
    container.replaceChildren(this.#choiceBar(), this.area);
    this.#build();
    new ResizeObserver(() => this.#draw()).observe(this.area);
  }

  #choiceBar() {
    const columns = this.result.columns.map(({ name }, i) => [i, name]);
    const numbers = numericColumns(this.result.columns).map((i) => columns[i]);
    const choice = (label, key, options) => {
      const items = options.map(([value, name]) => html("option", { selected: value === this.choices[key] }, name));
      const onchange = (event) => {
        this.choices[key] = options[event.target.selectedIndex][0];
        this.#build();
        this.#draw();
      };
      return html("label", {}, label, html("select", { onchange, "aria-label": label }, items));
    };
    return html(
      "div",
      { class: "bar chart-choices" },
      choice("Draw", "kind", [
        ["lines", "Lines"],
        ["bars", "Bars"],
      ]),
      choice("X", "x", [...columns, [NO_COLUMN, "Row number"]]),
      choice("Y", "y", [[NO_COLUMN, "All numbers"], ...numbers]),
      choice("Split by", "split", [[NO_COLUMN, "Nothing"], ...columns]),
      this.#legend,
    );
  }

  #build() {
    this.data = buildSeries(this.result, this.choices);
    const omissions = this.data.omissions.map((text) => html("span", { class: "muted" }, text));
    this.#legend.replaceChildren(...this.data.series.map(({ name }, i) => swatch(name, i)), ...omissions);
  }

  #draw() {
    const { clientWidth, clientHeight } = this.area;
    const canDraw = this.data.series.length > 0 && clientWidth > 0;
    this.plot = canDraw ? new Plot(this.data, this.choices.kind, clientWidth, clientHeight) : null;
    this.#tip.hidden = true;
    this.area.replaceChildren(this.plot?.element ?? note("There is nothing to draw."), this.#tip);
  }

  #onKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) this.#point(Math.max(0, Math.min(this.#pointed + step, this.data.places.length - 1)));
  }

  #point(index) {
    if (!this.plot) return;
    this.#tip.hidden = index === undefined;
    this.plot.cursor.setAttribute("visibility", this.#tip.hidden ? "hidden" : "visible");
    if (this.#tip.hidden) return;
    this.#pointed = index;
    const { at, label } = this.data.places[index];
    const values = this.data.series.flatMap(({ name, cells }, i) =>
      cells[index] === undefined ? [] : [swatch(name, i), html("code", {}, cells[index] ?? "NULL")],
    );
    this.#tip.replaceChildren(html("b", { class: "clipped" }, label), ...values);
    const x = this.plot.x(at);
    for (const end of ["x1", "x2"]) this.plot.cursor.setAttribute(end, x);
    this.#tip.style.left = `${Math.max(0, x > this.plot.width / 2 ? x - this.#tip.offsetWidth - 12 : x + 12)}px`;
  }
}
