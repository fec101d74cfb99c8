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
const causes = sections.flatMap((section, rank) => section.causes.map((cause) => (
  { ...cause, kind: cause.kind || NO_KIND, section, rank }
)));
const byNumber = new Map(causes.map((cause) => [cause.number, cause]));
// A fault that an object has from its controller is listed once, for the controller.
const inherited = new Set(report.inherited);
const findings = report.rows
  .filter(([cause, brood]) => byNumber.has(cause) && !inherited.has(brood))
  .map(([cause, , location, name, owner, message, manager]) => {
    const { kind, rule, rank } = byNumber.get(cause);
    return { rank, kind, location, name, owner, message, rule, manager };
  })
  .sort((a, b) => a.rank - b.rank);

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
  sections.forEach(({ tone, heading, isOpen, causes }, rank) => {
    const items = causes.map(({ words, rule, outage, next }) => element("li", "",
      words, " ", element("span", "rule", rule),
      outage && element("p", "outage", `${outage}.`),
      next && element("p", "next", `Next: ${next.words}${next.command ? ":" : "."}`),
      next?.command && element("code", "", next.command)));
    const details = element("details", tone,
      element("summary", "", heading, element("span", "rule", ` ${number(causes.length)}`)),
      element("ul", "", items));
    details.open = isOpen || causes.length <= 8;
    $("causes").append(details);
    $("consequence").append(new Option(heading, rank));
  });
}

function bars(parts, total, scale) {
  const drawn = parts.filter(([, size]) => size > 0).map(([{ tone, heading }, size]) => {
    const bar = element("i", tone);
    bar.style.width = `${(70 * size) / scale}%`;
    bar.title = `${heading}: ${number(size)}`;
    return bar;
  });
  return element("td", "", element("div", "bars", drawn, element("span", "", number(total))));
}

// One finding of a worse consequence outranks any number of milder ones.
function byConsequence(a, b) {
  const severities = [...new Set(sections.map((section) => section.severity))].sort((x, y) => x - y);
  const at = (row, severity) => row.bySeverity.get(severity) ?? 0;
  return severities.map((it) => at(b, it) - at(a, it)).find(Boolean) ?? b.objects - a.objects;
}

function showChart() {
  const kinds = new Map();
  const entry = (kind) => {
    const name = kind || NO_KIND;
    if (!kinds.has(name)) {
      kinds.set(name, { name, objects: 0, rules: 0, total: 0, found: new Map(), bySeverity: new Map() });
    }
    return kinds.get(name);
  };
  for (const { kind, objects, rules } of summary.kinds) {
    entry(kind).objects += objects;
    entry(kind).rules = Math.max(entry(kind).rules, rules);
  }
  for (const { kind, section, findings } of causes) {
    const { found, bySeverity } = entry(kind);
    found.set(section, (found.get(section) ?? 0) + findings);
    bySeverity.set(section.severity, (bySeverity.get(section.severity) ?? 0) + findings);
    entry(kind).total += findings;
  }
  const rows = [...kinds.values()].sort(byConsequence);
  const mostFindings = rows.reduce((most, row) => Math.max(most, row.total), 1);
  const mostRules = rows.reduce((most, row) => Math.max(most, row.rules), 1);
  for (const { name, objects, rules, total, found } of rows) {
    $("chart").tBodies[0].append(element("tr", "",
      element("td", "", name),
      element("td", "number", objects > 0 && number(objects)),
      bars([...found], total, mostFindings),
      bars([[{ tone: "rules", heading: "Rules" }, rules]], rules, mostRules)));
  }
  const flagged = rows.filter((row) => row.total > 0).map((row) => row.name);
  for (const name of flagged.sort()) $("kind").append(new Option(name, name));
}

let matching = findings;
let first = 0;

function showPage() {
  const page = matching.slice(first, first + PAGE_ROWS);
  $("findings").tBodies[0].replaceChildren(...page.map((row) => element("tr", sections[row.rank].tone,
    element("td", "", sections[row.rank].heading),
    element("td", "", `${row.kind} ${row.name}`, element("small", "", row.location),
      row.owner && element("small", "", `owned by ${row.owner}`)),
    element("td", "", row.message, element("small", "", row.rule),
      row.manager && element("small", "", `set by ${row.manager}`)))));
  const unlisted = causes.reduce((sum, cause) => sum + cause.findings, 0) - findings.length;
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
  matching = findings.filter((row) => (!consequence || row.rank === Number(consequence))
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
