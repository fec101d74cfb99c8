"use strict";
const PAGE_ROWS = 100;
const NO_KIND = "(unknown kind)";
const $ = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");

// Strings become text nodes, never markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const report = JSON.parse($("data").textContent);
const { summary, sections } = report;
const headings = new Map(sections.map((section) => [section.consequence, section.heading]));
const rank = new Map(sections.map((section, index) => [section.consequence, index]));
const findings = report.rows
  .map(([consequence, kind, location, name, owner, message, rule, manager]) => (
    { consequence, kind: kind || NO_KIND, location, name, owner, message, rule, manager }
  ))
  .sort((a, b) => rank.get(a.consequence) - rank.get(b.consequence));

function showVerdict() {
  document.title = `dv-audit: ${report.word}${report.headline}`;
  document.querySelector("header").className = summary.verdict;
  $("word").textContent = report.word;
  $("headline").textContent = report.headline;
  $("source").textContent = report.source ?? "";
  $("accounting").textContent = report.accounting;
  for (const error of summary.errors) $("errors").append(element("li", "", error));
  for (const note of report.notes) $("notes").append(element("p", "", note));
  $("causes-section").hidden = $("findings-section").hidden = sections.length === 0;
}

function showCauses() {
  for (const { consequence, heading, causes, next } of sections) {
    const details = element("details", consequence,
      element("summary", "", heading),
      element("ul", "", causes.map((cause) => element("li", "", cause))),
      next && element("p", "next", `Next: ${next}.`));
    details.open = causes.length <= 8;
    $("causes").append(details);
    $("consequence").append(new Option(heading, consequence));
  }
}

function bars(parts, total, scale) {
  const drawn = parts.filter(([, size]) => size > 0).map(([tone, size]) => {
    const bar = element("i", tone);
    bar.style.width = `${(70 * size) / scale}%`;
    bar.title = `${headings.get(tone) ?? "Rules"}: ${number(size)}`;
    return bar;
  });
  return element("td", "", element("div", "bars", drawn, element("span", "", number(total))));
}

function showChart() {
  const kinds = new Map();
  const entry = (kind) => {
    const name = kind || NO_KIND;
    if (!kinds.has(name)) kinds.set(name, { name, objects: 0, rules: 0, total: 0, found: new Map() });
    return kinds.get(name);
  };
  for (const { kind, objects, rules } of summary.kinds) {
    entry(kind).objects += objects;
    entry(kind).rules = Math.max(entry(kind).rules, rules);
  }
  for (const { kind, consequence, findings } of summary.causes) {
    const { found } = entry(kind);
    found.set(consequence, (found.get(consequence) ?? 0) + findings);
    entry(kind).total += findings;
  }
  const rows = [...kinds.values()].sort((a, b) => b.total - a.total || b.objects - a.objects);
  const mostRules = rows.reduce((most, row) => Math.max(most, row.rules), 1);
  for (const { name, objects, rules, total, found } of rows) {
    $("chart").tBodies[0].append(element("tr", "",
      element("td", "", name),
      element("td", "number", objects > 0 && number(objects)),
      bars([...found], total, rows[0].total),
      bars([["rules", rules]], rules, mostRules)));
  }
  const flagged = rows.filter((row) => row.total > 0).map((row) => row.name);
  for (const name of flagged.sort()) $("kind").append(new Option(name, name));
}

let matching = findings;
let first = 0;

function showPage() {
  const page = matching.slice(first, first + PAGE_ROWS);
  $("findings").tBodies[0].replaceChildren(...page.map((row) => element("tr", row.consequence,
    element("td", "", headings.get(row.consequence)),
    element("td", "", `${row.kind} ${row.name}`, element("small", "", row.location),
      row.owner && element("small", "", `owned by ${row.owner}`)),
    element("td", "", row.message, element("small", "", row.rule),
      row.manager && element("small", "", `set by ${row.manager}`)))));
  const unlisted = summary.causes.reduce((sum, cause) => sum + cause.findings, 0) - findings.length;
  const range = page.length
    ? `${number(first + 1)}–${number(first + page.length)} of ${number(matching.length)}`
    : "No match";
  $("range").textContent = unlisted > 0 ? `${range}; ${number(unlisted)} more in -o jsonl` : range;
  $("previous").disabled = first === 0;
  $("next").disabled = first + PAGE_ROWS >= matching.length;
}

function filter() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [consequence, kind] = [$("consequence").value, $("kind").value];
  const text = (row) => (row.text ??= Object.values(row).join(" ").toLowerCase());
  matching = findings.filter((row) => (!consequence || row.consequence === consequence)
    && (!kind || row.kind === kind)
    && words.every((word) => text(row).includes(word)));
  first = 0;
  showPage();
}

for (const id of ["search", "consequence", "kind"]) $(id).addEventListener("input", filter);
for (const [id, step] of [["previous", -PAGE_ROWS], ["next", PAGE_ROWS]]) {
  $(id).addEventListener("click", () => {
    first += step;
    showPage();
  });
}
showVerdict();
showCauses();
showChart();
showPage();
