// The four charts and the label mix. Plotly reads markup in strings, so it gets only numbers.

import { $, draw, element, quoted } from "./dom.js";
import { brief, counted, duration, percent, whole } from "./format.js";

const HEADLINE_POINTS = 5;
const MOST_BARS = 8;

export function showFigures(overview) {
  const { points, accuracy, accuracy_trend: trend } = overview;
  // Plotly has no time zones: it shows a number as UTC.
  const x = points.map(({ time }) => 1000 * time - 60_000 * new Date().getTimezoneOffset());
  const of = (name, scale = 1) => points.map((point) => (point[name] === null ? null : scale * point[name]));
  const time = { type: "date", tickformat: "%H:%M:%S", hoverformat: "%H:%M:%S", nticks: 4 };
  const newest = points.slice(-HEADLINE_POINTS);
  const mean = (name) => newest.reduce((sum, point) => sum + point[name], 0) / (newest.length || 1);

  const unsure = mean("rate") ? `, ${percent(mean("unsure_rate") / mean("rate"))} unsure` : "";
  show("throughput", brief(mean("rate")), `texts/s${unsure}`, time, {}, [
    line("all", "blue", x, of("rate"), true),
    line("unsure", "orange", x, of("unsure_rate"), true),
  ]);

  const timed = points.findLast((point) => point.median !== null);
  const tail = timed ? `median, ${duration(timed.p99)} at p99` : "";
  show("latency", timed ? duration(timed.median) : "–", tail, time, { ticksuffix: " ms", tickformat: ",~r" }, [
    line("p99", "quiet", x, of("p99", 1000)),
    line("median", "blue", x, of("median", 1000)),
  ]);

  const age = overview.oldest_seconds >= 1 ? `, oldest ${duration(overview.oldest_seconds)}` : "";
  const waiting = `${overview.backlog === 1 ? "entry" : "entries"} waiting${age}`;
  show("backlog", whole(overview.backlog), waiting, time, {}, [line("entries", "blue", x, of("backlog"), true)]);

  const sample = trend.length ? `of the last ${counted(trend.length, "label")} given` : "";
  const order = trend.map((_, at) => at + 1);
  const steps = { type: "linear", dtick: 10 ** Math.floor(Math.log10(trend.length || 1)) };
  const share = { tickformat: ".0%", hoverformat: ".0%", range: [0, 1.05], dtick: 0.5 };
  show("accuracy", accuracy === null ? "–" : percent(accuracy), sample, steps, share, [
    line("of up to 50", "green", order, trend, true),
  ]);

  showMix(overview);
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function line(name, tint, x, y, filled = false) {
  const color = colour(tint);
  // A point between two gaps has no line to show it.
  const size = y.map((_, at) => ((y[at - 1] ?? y[at + 1] ?? null) === null ? 5 : 0));
  const marker = { color, size, opacity: 1, line: { width: 0 } };
  const fill = filled ? { fill: "tozeroy", fillcolor: `${color}1f` } : {};
  return { name, x, y, mode: "lines+markers", line: { color, width: 1.8 }, marker, ...fill };
}

function show(id, headline, caption, xaxis, yaxis, lines) {
  $(`#${id} strong`).textContent = headline;
  $(`#${id} p span`).textContent = caption;
  const chart = $(`#${id} .chart`);
  if (!window.Plotly) return;
  const { x, y } = lines[0];
  if (x.length < 2 || y.every((value) => value === null)) return Plotly.purge(chart);
  const axis = { fixedrange: true, zeroline: false, gridcolor: colour("line") };
  const upwards = { range: [0, 1.15 * Math.max(2, ...y)], nticks: 4 }; // the first line is the highest
  const layout = {
    margin: { l: 8, r: 0, t: 8, b: 24 },
    font: { family: getComputedStyle(chart).fontFamily, size: 10.5, color: colour("quiet") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line") },
    showlegend: false,
    hovermode: "x unified",
    xaxis: { ...axis, showgrid: false, tickangle: 0, ticklabelstandoff: 5, range: [x[0], x.at(-1)], ...xaxis },
    yaxis: { ...axis, ...upwards, automargin: true, ticklabelstandoff: 4, hoverformat: ",.1~f", ...yaxis },
  };
  Plotly.react(chart, lines, layout, { displayModeBar: false, responsive: true });
}

function showMix({ mix, unsure, mix_is_recent: isRecent }) {
  const sum = (rows) => rows.reduce((total, [, count]) => total + count, 0);
  const rows = mix.slice(0, mix.length > MOST_BARS + 1 ? MOST_BARS : undefined);
  const rest = mix.slice(rows.length);
  if (rest.length) rows.push([`${rest.length} more labels`, sum(rest), "rest"]);
  if (unsure) rows.push(["unsure", unsure, "unsure"]);
  const max = Math.max(mix[0]?.[1] ?? 0, unsure); // the rest get no bar, as theirs would dwarf all others
  $("#mix-window").textContent = rows.length ? (isRecent ? "last 10 minutes" : "all time") : "";
  $("#mix-empty").hidden = rows.length > 0;
  draw($("#mix-bars"), rows, () =>
    rows.map(([label, count, className = ""]) =>
      element(
        "li",
        { className, title: label },
        quoted(label),
        element("progress", { max, value: count, ariaHidden: true }),
        element("span", {}, percent(count / sum(rows))),
        element("span", { className: "quiet" }, whole(count)),
      ),
    ),
  );
}
