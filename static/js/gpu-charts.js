// Charts that share one time range, cursor and zoom. The range is remembered from page to page.
// With `daily`, the address holds the period, and each value is a bar for one UTC day, in front of the previous line's.

import uPlot from "../vendor/uplot-1.6.32/uPlot.esm.js";
import { colourOf } from "./palette.js";

const COLOURS = 10;
const DAY = 86400;
const RETRY_SECONDS = 15;
const LONE_POINT_SECONDS = 30; // to either side; uPlot would span years

const element = (tag, className, ...children) => {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
};
const keyed = (colour, ...text) => element("span", "keyed", element("i", `swatch ${colour}`), ...text);
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

class GpuCharts extends HTMLElement {
  #plots = [];
  #shape; // the titles and labels that the plots were built for
  #latest;
  #zoom;
  #timer;
  #loads = 0;

  connectedCallback() {
    const chosen = () => [...this.querySelectorAll("input")].find((input) => input.value === localStorage.range);
    if (!this.#isDaily) (chosen() ?? this.querySelector("input")).checked = true;
    this.addEventListener("change", ({ target }) => {
      localStorage.range = target.value;
      this.#zoom = undefined;
      this.#load();
    });
    addEventListener("themechange", () => this.#latest && this.#show(this.#latest, { rebuild: true }));
    document.addEventListener("visibilitychange", () => document.hidden || this.#load());
    new ResizeObserver(() => this.#fit()).observe(this);
    this.#load();
  }

  get #isDaily() {
    return this.hasAttribute("daily");
  }

  #colour(n) {
    return this.#isDaily ? `layer-${n}` : `series-${n % COLOURS}`;
  }

  async #load() {
    clearTimeout(this.#timer);
    const load = ++this.#loads;
    const address = this.getAttribute("src") + (this.#isDaily ? "" : `?range=${this.querySelector(":checked").value}`);
    const answer = await fetch(address).then((reply) => (reply.ok ? reply.json() : null)).catch(() => null);
    if (load !== this.#loads) return;
    if (answer) this.#show(answer);
    else this.querySelector(".plot-note").textContent = "These charts could not be refreshed. Trying again shortly.";
    if (!document.hidden) this.#timer = setTimeout(() => this.#load(), 1000 * (answer?.refreshSeconds ?? RETRY_SECONDS));
  }

  #show(answer, { rebuild } = {}) {
    this.#latest = answer;
    const charts = answer.charts.slice(0, this.getAttribute("only") ?? undefined);
    const shape = JSON.stringify(charts.map(({ title, lines }) => [title, lines.map((line) => line.label)]));
    if (rebuild || shape !== this.#shape) this.#build(charts);
    this.#shape = shape;
    this.querySelector(".plot-note").textContent = answer.note;
    charts.forEach(({ lines }, n) => this.#plots[n].setData([answer.times, ...lines.map((line) => line.values)]));
    if (this.#zoom) this.#zoomTo(this.#zoom);
  }

  #build(charts) {
    for (const plot of this.#plots) plot.destroy();
    // Charts of the same cards share one key; the others each name their own lines.
    const labels = [...new Set(charts.flatMap(({ lines }) => lines.map((line) => line.label)))];
    const shareKey = charts.some(({ lines }) => lines.length === labels.length);
    const frames = charts.map(({ title, unit }) => element("figure", "", element("figcaption", "", element("strong", "", unit ? `${title}, ${unit}` : title))));
    this.querySelector(".plots").replaceChildren(...frames);
    this.#plots = charts.map((chart, n) => {
      const names = shareKey ? labels : chart.lines.map((line) => line.label);
      const colours = chart.lines.map((line) => this.#colour(names.indexOf(line.label)));
      if (!shareKey) frames[n].firstChild.append(...names.map((name, line) => keyed(colours[line], name)));
      return this.#plot(chart, colours, frames[n].appendChild(element("div", "plot")));
    });
    const key = shareKey ? labels.map((label, n) => keyed(this.#colour(n), label)) : [];
    this.querySelector(".plot-key").replaceChildren(...key);
    this.#fit();
  }

  #plot({ unit, lines }, colours, frame) {
    const axis = { stroke: colourOf("caption"), font: `11px ${getComputedStyle(this).fontFamily}`, ticks: { show: false } };
    const grid = { stroke: colourOf("grid"), width: 1 };
    const tip = element("div", "plot-tip card");
    const daily = this.#isDaily;
    const plot = new uPlot({
      ...(daily && { tzDate: (time) => uPlot.tzDate(new Date(1000 * time), "Etc/UTC") }),
      width: frame.clientWidth,
      height: frame.clientHeight,
      padding: [12, 28, 0, 0],
      legend: { show: false },
      cursor: { y: false, sync: { key: "gpu-charts" }, points: { size: 5 } },
      scales: {
        x: { range: ({ data: [times] }, first, last) => (times.length === 1 ? padded(times[0], times[0], daily ? DAY / 2 : LONE_POINT_SECONDS) : padded(first, last, daily ? DAY / 2 : 0)) },
        y: { range: (_, __, most) => [0, unit === "%" ? 100 : 1.15 * most || 1] },
      },
      axes: [
        { ...axis, size: 24, space: 70, grid: { show: false }, values: (_, ticks, __, ___, step) => ticks.map((tick) => (daily ? utcDay(tick) : clock(tick, step))) },
        { ...axis, size: 46, grid, values: (_, ticks) => ticks.map((tick) => tick.toLocaleString("en", { notation: "compact", maximumFractionDigits: 2 })) },
      ],
      series: [{}, ...lines.map((_, n) => ({
        stroke: colourOf(colours[n]),
        fill: lines.length === 1 ? `color-mix(in srgb, ${colourOf(colours[n])} 12%, transparent)` : undefined,
        width: 1.5,
        points: { show: false, size: 4, filter: lonelyPoints },
        ...(daily && { paths: uPlot.paths.bars({ size: [0.75, 60] }), fill: colourOf(colours[n]), width: 0, points: { show: false } }),
      }))],
      hooks: {
        setCursor: [({ cursor: { idx, left }, data, width }) => {
          const known = lines.map((line, n) => ({ ...line, colour: colours[n], value: data[n + 1]?.[idx] })).filter(({ value }) => value != null);
          tip.hidden = !known.length;
          if (tip.hidden) return;
          const rows = known.slice(0, 16).map(({ colour, label, value }) => keyed(colour, label, element("strong", "", `${number(value)} ${unit}`)));
          tip.replaceChildren(element("span", "text-secondary", daily ? utcDay(data[0][idx]) : new Date(1000 * data[0][idx]).toLocaleString()), ...rows);
          tip.style.left = `${left}px`;
          tip.classList.toggle("flipped", left > width / 2);
        }],
        setSelect: [({ select: { left, width } }) => {
          if (width) this.#zoom = { min: plot.posToVal(left, "x"), max: plot.posToVal(left + width, "x") };
        }],
      },
    }, [[], ...lines.map(() => [])], frame);
    plot.over.append(tip);
    plot.over.addEventListener("dblclick", () => (this.#zoom = undefined));
    return plot;
  }

  #zoomTo(span) {
    for (const plot of this.#plots) plot.setScale("x", span);
  }

  #fit() {
    for (const plot of this.#plots) {
      const { clientWidth: width, clientHeight: height } = plot.root.parentElement;
      plot.setSize({ width, height });
    }
  }
}

const padded = (first, last, margin) => [first - margin, last + margin];
const utcDay = (time) => (time % DAY ? "" : new Date(1000 * time).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" }));

function clock(time, step) {
  const parts = step >= DAY ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  return new Date(1000 * time).toLocaleString(undefined, step < 60 ? { ...parts, second: "2-digit" } : parts);
}

/** A value between two gaps has no line, so it gets a dot. */
function lonelyPoints({ data }, series) {
  const values = data[series];
  return [...values.keys()].filter((n) => values[n] != null && values[n - 1] == null && values[n + 1] == null);
}

customElements.define("gpu-charts", GpuCharts);
