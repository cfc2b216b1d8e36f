// The page of all tries: one table to filter, sort and search, and a chart of the rows that it holds.
import DataTable from "./table.js";

const MOST_POINTS = 3000; // drawn at once. Zooming in shows those between
const FAILED = ["crash", "timeout", "invalid"];
const element = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const asText = (text) => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const short = (value) => (value === null || value === undefined ? "" : String(Number(value.toPrecision(6))));
const choices = element("choices");
const chart = element("chart");
const picked = [];
let tries = await load();
let zoomed = null;

async function load() {
  const { columns, rows, metrics, best, direction } = await (await fetch("tries.json")).json();
  const held = new Set([...choices.metric.options].map((option) => option.value));
  for (const name of metrics.filter((name) => !held.has(name))) choices.metric.add(new Option(name));
  const all = rows.map((row) => Object.fromEntries(columns.map((name, place) => [name, row[place]])));
  return { all, metrics, best, direction };
}

// The address holds the choices, so that Back and a bookmark bring them again.
for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
  if (choices[name]) choices[name].value = value;
}

const valueOf = (row) => row.values[tries.metrics.indexOf(choices.metric.value)] ?? null;
const shownAs = (show) => (value, use, row) => (use === "display" ? show(value, row) : value);
const matches = (row) => {
  const wanted = choices.status.value;
  return !wanted || row.status === wanted || (wanted === "failed" && FAILED.includes(row.status));
};

const table = new DataTable(element("tries"), {
  data: tries.all.filter(matches),
  order: [[0, "desc"]],
  pageLength: 50,
  autoWidth: false,
  stateSave: true,
  stateDuration: -1,
  layout: { topStart: null, topEnd: null, bottomStart: "info", bottomEnd: "paging" },
  language: { info: "_START_ to _END_ of _TOTAL_ tries", infoFiltered: "", zeroRecords: "No try matches." },
  columns: [
    { title: "Try", data: "try", type: "num", render: shownAs((n) => `<a href="try?n=${n}">${n}</a>`) },
    {
      title: "Status",
      data: "status",
      type: "string",
      render: shownAs((status, row) => `<span class="${status}">${status}${row.try === tries.best ? ", best" : ""}</span>`),
    },
    {
      title: "Value",
      data: null,
      type: "num",
      searchable: false,
      orderSequence: tries.direction === "max" ? ["desc", "asc"] : ["asc", "desc"],
      // A try without one comes last when the best come first.
      render: (_, use, row) => (use === "display" ? short(valueOf(row)) : (valueOf(row) ?? (tries.direction === "max" ? -Infinity : Infinity))),
    },
    {
      title: "What it did",
      data: null,
      type: "string",
      className: "text",
      render: (_, use, row) =>
        use === "display"
          ? `${asText(row.description)}${row.cause && `<br><span class="soft">${asText(row.cause)}</span>`}`
          : `${row.description} ${row.cause}`,
    },
    { title: "From", data: "parent", type: "num", searchable: false, render: shownAs((n) => n ?? "") },
    {
      title: "Compare",
      data: "try",
      orderable: false,
      searchable: false,
      type: "num",
      render: shownAs((n) => `<input type="checkbox" value="${n}" aria-label="Compare try ${n}">`),
    },
  ],
});

// Of too many points, each stretch keeps its highest and its lowest.
function thinned(points) {
  const step = Math.ceil((2 * points.length) / MOST_POINTS);
  if (step <= 2) return points;
  const kept = [];
  for (let start = 0; start < points.length; start += step) {
    const stretch = points.slice(start, start + step).sort((a, b) => valueOf(a) - valueOf(b));
    kept.push(stretch[0], stretch.at(-1));
  }
  return kept;
}

function draw() {
  const axis = choices.axis.value;
  const x = (row) => (axis === "minutes" ? row.seconds / 60 : row[axis]);
  const rows = table.rows({ search: "applied", order: "index" }).data().toArray();
  const inView = rows.filter((row) => valueOf(row) !== null && (!zoomed || (x(row) >= zoomed[0] && x(row) <= zoomed[1])));
  const trace = (name, points, marker) => ({
    name,
    marker,
    mode: "markers",
    x: points.map(x),
    y: points.map(valueOf),
    customdata: points.map((row) => row.try),
    text: points.map((row) => `Try ${row.try}: ${short(valueOf(row))}<br>${asText(row.description.slice(0, 60))}`),
    hoverinfo: "text",
  });
  const others = inView.filter((row) => row.status !== "keep");
  const drawnOthers = thinned(others);
  const scale = { gridcolor: colour("rule"), zeroline: false, automargin: true };
  Plotly.react(
    chart,
    [
      trace("try", drawnOthers, { color: colour("soft"), size: 6, opacity: 0.6 }),
      trace("keep", thinned(inView.filter((row) => row.status === "keep")), { color: colour("accent"), size: 9 }),
      trace("best", inView.filter((row) => row.try === tries.best), { color: colour("accent"), size: 17, symbol: "star" }),
    ],
    {
      uirevision: `${axis} ${choices.metric.value}`,
      height: 340,
      margin: { t: 30, r: 10, b: 40, l: 40 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { color: colour("ink"), family: "system-ui, sans-serif" },
      hovermode: "closest",
      showlegend: true,
      legend: { orientation: "h", x: 0, y: 1.12 },
      xaxis: { ...scale, title: { text: choices.axis.selectedOptions[0].text }, ...(zoomed ? { range: zoomed } : {}) },
      yaxis: { ...scale, title: { text: asText(choices.metric.value) } },
    },
    { responsive: true, displayModeBar: false },
  );
  element("thinned").hidden = drawnOthers.length === others.length;
}

function choose(event) {
  const changed = event?.target.name;
  if (changed === "axis" || changed === "metric") zoomed = null;
  if (changed === "status") table.clear().rows.add(tries.all.filter(matches));
  if (changed === "metric") table.rows().invalidate("data");
  table.column(2).title(asText(choices.metric.value));
  table.search(choices.search.value).draw(Boolean(changed));
  history.replaceState(null, "", `#${new URLSearchParams(new FormData(choices))}`);
  draw();
}

function showPicked() {
  for (const box of element("tries").querySelectorAll("input")) box.checked = picked.includes(box.value);
  element("picked").hidden = picked.length < 2;
  element("picked").href = `compare?a=${picked[0]}&b=${picked[1]}`;
  element("picked").textContent = `Compare tries ${picked[0]} and ${picked[1]}`;
}

element("tries").addEventListener("change", ({ target }) => {
  if (target.checked) picked.push(target.value);
  else picked.splice(picked.indexOf(target.value), 1);
  picked.splice(0, picked.length - 2);
  showPicked();
});
table.on("draw", showPicked);
choices.addEventListener("input", choose);
choices.addEventListener("submit", (event) => event.preventDefault());
document.querySelector("main").addEventListener("moved", async () => {
  tries = await load();
  table.clear().rows.add(tries.all.filter(matches));
  choose();
});

choose();
chart.on("plotly_click", ({ points }) => location.assign(`try?n=${points[0].customdata}`));
chart.on("plotly_relayout", (change) => {
  if ("xaxis.range[0]" in change) zoomed = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
  else if ("xaxis.autorange" in change) zoomed = null;
  else return;
  draw();
});
chart.on("plotly_doubleclick", () => {
  zoomed = null;
  setTimeout(() => Plotly.relayout(chart, { "xaxis.autorange": true, "yaxis.autorange": true }));
});
