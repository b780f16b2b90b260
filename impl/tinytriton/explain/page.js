"use strict";
// Text reaches the page only through `append`, so nothing that a user wrote can become markup.

const VARIANTS = JSON.parse(document.getElementById("data").textContent);
const WASTEFUL = 1.5;
const ABOUT = {
  tile: "Your kernel as the front end read it: one operation on whole tiles per line.",
  optimised: "The tile IR after the passes that simplify it.",
  thread: "The program of one thread. f32[8] is eight of its registers.",
  llvm: "The thread IR for LLVM, with an instruction for each register.",
  ptx: "NVIDIA's portable assembly, as LLVM wrote it.",
  sass: "The instructions that the GPU runs, as ptxas made them.",
  cpu: "The instructions that the CPU runs.",
};
const MISSING = {
  sass: "SASS needs ptxas and nvdisasm: pip install nvidia-cuda-nvcc nvidia-cuda-nvdisasm",
};
const TOKENS = {
  python: /(?<comment>#.*|".*")|(?<keyword>\b(?:def|for|in|if|elif|else|while|return|and|or|not|is)\b)|(?<value>\btl\.\w+)|(?<number>\b\d[\d.]*)/g,
  ir: /(?<value>%[\w.]+|\bU?[RP]\d+\b)|(?<keyword>(?<=^\s*(?:@\S+ )?| = )[a-zA-Z][\w.:]*)|(?<number>\b(?:0x[\da-f]+|\d[\d.]*)\b)/g,
};

// What does a line's work, in any stage, the most telling first.
const WORK = [
  /= (?:dot|wgmma|mma) |\bwgmma\.mma|\bmma\.(?:sync|m16)|\b[A-Z]+MMA\b/,
  /(?:= |^\s*)(?:load|store|atomic|atomic_cas|copy_async|copy_tile|(?:tma|bulk|box)_(?:load|store)) |\b(?:ld|st|atom|red)\.[\w.:]*global|\bcp\.async\.(?:c[ag]|bulk\.tensor)|\b(?:LDG|STG|LDGSTS|ATOMG|REDG?|UTMALDG|UTMASTG)\b/,
  /= (?:reduce|scan|gather|histogram|math) |\b(?:ex2|lg2|rsqrt|sqrt|tanh|sin|cos)\.|\bMUFU\b/,
  /= (?:fma|mul|div|add|sub|max|min) .*: b?f\d|= f(?:add|sub|mul|div) |\b(?:fma|mul|div|add|sub|max|min)\.[\w.]*f(?:16|32|64)|\b[FDH](?:FMA|MUL|ADD|MNMX)/,
];

// `matches` holds the runs of neighbouring rows that come from the chosen line.
const state = { variant: null, tab: "tile", place: null, pass: null, tile: 0, matches: [], match: 0 };
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const lineOf = (place) => (place === null ? "" : String(state.variant.source[place].line));

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child !== null) element.append(child);
  return element;
}

const span = (name, ...children) => make("span", { class: name }, ...children);
const hint = (...children) => make("p", { class: "hint" }, ...children);
const note = (...children) => make("p", { class: "note hint" }, ...children);
const prose = (text) => text.split("`").map((part, i) => (i % 2 ? make("code", {}, part) : part));

function coloured(text, pattern) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(pattern)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(text.slice(end, match.index), span(kind, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

// A row is [place, ...cells].
function table(header, rows) {
  const head = make("tr", {}, header.map((title) => make("th", {}, title)));
  const body = rows.map(([place, ...cells]) =>
    make("tr", { "data-place": place }, cells.map((cell) => make("td", {}, cell))));
  return make("table", { class: "table" }, head, body);
}

function drawSummary() {
  const { title, launch, arguments: given, resources: used, advice, leading, estimate, problem } = state.variant;
  const card = (label, figure, detail) =>
    make("div", { class: "card" }, span("hint", label), make("b", {}, figure), span("hint", detail));
  const cards = !used ? [] : [
    card("Threads", count(used.threads), `${used.threads / 32} warps per block`),
    used.registers
      ? card("Registers", count(used.registers), `${count(used.spilled_bytes)} bytes spilled`)
      : card("Registers", "?", "needs ptxas"),
    card("Shared memory", count(used.shared_bytes), "bytes per block"),
    card("Occupancy", `${Math.floor(used.occupancy * 100)}%`,
      `${used.blocks} per multiprocessor, limited by ${used.limited_by}`),
  ];
  const notes = advice.map(([place, cost, finding, fix]) =>
    make(place === null ? "div" : "button", { class: "advice", onclick: () => place === null || choose(place) },
      cost ? make("b", {}, `${cost}: `) : null,
      prose(`${finding[0].toUpperCase()}${finding.slice(1)}.`), make("span", {}, prose(fix))));
  const rest = notes.splice(leading);
  if (rest.length) notes.push(make("details", {}, make("summary", {}, `${rest.length} more`), rest));
  if (notes.length) notes.push(hint(estimate));
  if (problem) notes.push(make("pre", { class: "advice" }, `A GPU could not run it:\n${problem}`));
  if (!notes.length) notes.push(make("div", { class: "advice clear" }, "No advice: nothing costly was found."));
  const chips = make("div", { class: "chips" }, given.map((text) => make("code", {}, text)));
  const name = make("div", {}, make("h1", {}, title), hint(launch), chips);
  byId("summary").replaceChildren(
    make("div", { class: "heading" }, name, make("div", { class: "cards" }, cards)), ...notes);
}

function badge(label, actual, ideal) {
  if (!ideal) return null;
  const ratio = actual / ideal;
  const attributes = { class: `badge ${ratio < WASTEFUL ? "good" : "bad"}`, title: `${count(actual)}, ideally ${count(ideal)}` };
  return make("span", attributes, `${label} ${ratio.toFixed(1)}×`);
}

function drawSource() {
  const { source, remarks, sampling } = state.variant;
  const rows = source.map(({ file, line, text, traffic }, place) => {
    const before = source[place - 1];
    const isNewPart = !before || before.file !== file || before.line !== line - 1;
    const badges = !traffic ? [] : [
      badge("sectors", traffic.sectors, traffic.ideal_sectors),
      badge("banks", traffic.wavefronts, traffic.ideal_wavefronts),
    ];
    const row = make("div", { class: "row", "data-place": place, tabindex: 0 },
      span("line", String(line)), span("text", coloured(text, TOKENS.python)), badges);
    return [isNewPart ? make("div", { class: "file" }, file) : null, row];
  });
  byId("source").replaceChildren(make("div", {}, rows));

  const counts = source.flatMap(({ traffic }, place) =>
    traffic ? [[place, lineOf(place), ...Object.values(traffic).map((n) => (n ? count(n) : "–"))]] : []);
  const said = remarks.map(([place, applied, name, message]) =>
    [place, lineOf(place), span(`badge ${applied ? "good" : "bad"}`, applied ? name : `no ${name}`), prose(message)]);
  byId("details").replaceChildren(make("div", {},
    make("h2", {}, "Memory traffic"),
    counts.length ? table(["Line", "Requests", "Sectors", "Ideal", "Wavefronts", "Ideal"], counts) : null,
    hint(prose(sampling)),
    hint("A request is one warp's access to global memory, which moves 32-byte sectors: coalesced accesses " +
      "need the fewest. A wavefront is one pass through shared memory: bank conflicts add more. " +
      "Bulk copies and wgmma are not counted."),
    said.length ? [make("h2", {}, "Remarks"), table(["Line", "Optimisation", "What happened"], said)] : null));
}

function listing(rows) {
  const kinds = { "+": "added", "-": "removed", "@": "gap" };
  return make("div", { class: "code" }, rows.map(([text, place, sign]) =>
    make("div", { class: `row ${kinds[sign] ?? ""}`, "data-place": place },
      sign === "@" ? [] : [span("line", lineOf(place)), span("sign", sign), span("text", coloured(text, TOKENS.ir))])));
}

function choices(key, labels, isDisabled = () => false, titles = []) {
  return make("div", { class: "choices" }, labels.map((label, index) =>
    make("button", {
      title: titles[index] ?? null,
      "aria-pressed": index === state[key],
      disabled: isDisabled(index) ? "" : null,
      onclick: () => { state[key] = index; drawView(); },
    }, label)));
}

function passesView() {
  const { passes } = state.variant;
  if (!passes.length) return [note("There is no GPU code.")];
  state.pass ??= passes.findIndex((pass) => pass.rows.length);
  const labels = passes.map(({ name, added, removed, rows }) => (rows.length ? `${name} +${added} −${removed}` : name));
  const { name, purpose, rows } = passes[state.pass];
  return [
    choices("pass", labels, (index) => !passes[index].rows.length, passes.map((pass) => pass.purpose)),
    note("What ", make("b", {}, name), " changed. ", prose(purpose)),
    listing(rows),
  ];
}

function tilesView() {
  const { tiles, pictures } = state.variant;
  if (!tiles.length) return [note("There is no tile to draw.")];
  const { is_shared, is_wrapped, is_cut, caption, rows, columns, cells } = pictures[tiles[state.tile][2]];
  const key = is_shared
    ? "A cell shows the first of its four banks. Eight cells of different colours can be read at once."
    : "A cell shows its thread, and its register below. Each warp has a colour.";
  const readout = make("b", { id: "readout" }, "Point at a cell.");
  const groups = new Map();
  const cell = ([first, register], r, c) => {
    const group = is_shared ? (first >> 2) % 32 : first;
    const hue = is_shared ? group * 11.25 : 215 + (group >> 5) * 137.5;
    const element = is_wrapped ? `Element ${rows[r] + columns[c]}` : `Row ${rows[r]}, column ${columns[c]}`;
    const where = is_shared
      ? `byte ${first}, banks ${group} to ${group + 3}`
      : `thread ${first} (warp ${first >> 5}, lane ${first & 31}), register ${register}`;
    const mark = (isOn) => groups.get(group).forEach((other) => other.classList.toggle("same", isOn));
    const made = make("td", {
      style: `--hue: ${hue}; --shade: ${is_shared ? 0 : (group % 2) * 7}%`,
      onmouseenter: () => { mark(true); readout.textContent = `${element}: ${where}.`; },
      onmouseleave: () => mark(false),
    }, String(group), is_shared ? null : make("sub", {}, String(register)));
    groups.set(group, [...(groups.get(group) ?? []), made]);
    return made;
  };
  const head = make("tr", {}, make("th", {}), columns.map((c) => make("th", {}, `${is_wrapped ? "+" : ""}${c}`)));
  const body = cells.map((row, r) => make("tr", {}, make("th", {}, String(rows[r])), row.map((each, c) => cell(each, r, c))));
  return [
    choices("tile", tiles.map(([place, title]) => `line ${lineOf(place)}: ${title}`)),
    note(`${caption} ${key}`, is_cut ? " Only the start of the tile is drawn." : null, make("br", {}), readout),
    make("table", { class: "picture" }, head, body),
  ];
}

function compilesView() {
  const { compiles, timings, number } = state.variant;
  const variants = compiles.map(([which, launches, reason]) =>
    [null, which === number ? make("b", {}, `${which} (this)`) : String(which), count(launches), prose(reason)]);
  const stages = Object.entries(timings).map(([stage, seconds]) => [null, stage, (seconds * 1000).toFixed(1)]);
  return [make("div", { class: "padded" },
    make("h2", {}, "Why each variant was compiled"), table(["Variant", "Launches", "Because"], variants),
    make("h2", {}, "Time to compile this one"), table(["Stage", "Milliseconds"], stages),
    hint("A stage that came from the cache is not listed."))];
}

function tabs() {
  const stages = state.variant.listings.map(({ name, title, rows }) => ({
    name, title,
    draw: () => (rows.length ? [note(ABOUT[name]), listing(rows)]
      : [note(state.variant.problem ? "There is no GPU code." : MISSING[name])]),
  }));
  return [
    ...stages,
    { name: "passes", title: "Passes", draw: passesView },
    { name: "tiles", title: "Tiles", draw: tilesView },
    { name: "compiles", title: "Compiles", draw: compilesView },
  ];
}

function drawView() {
  byId("tabs").replaceChildren(...tabs().map(({ name, title }) =>
    make("button", { role: "tab", "aria-selected": name === state.tab, onclick: () => { state.tab = name; drawView(); } }, title)));
  const parts = tabs().find(({ name }) => name === state.tab).draw();
  byId("view").replaceChildren(parts.pop()); // only the last part scrolls
  byId("view").scrollTo(0, 0);
  const scrolled = byId("tools").firstChild?.scrollTop ?? 0;
  byId("tools").replaceChildren(...parts);
  byId("tools").firstChild?.scrollTo(0, scrolled);
  highlight();
}

function reveal(row) {
  const pane = row.closest(".scroll");
  const isInSight = row.offsetTop >= pane.scrollTop && row.offsetTop + row.offsetHeight <= pane.scrollTop + pane.clientHeight / 2;
  if (!isInSight) pane.scrollTop = row.offsetTop - 60;
}

// Marks the chosen line everywhere, and goes to the row that does its work, unless a row was clicked.
function highlight(clicked = null) {
  for (const row of document.querySelectorAll(".chosen")) row.classList.remove("chosen");
  for (const row of document.querySelectorAll(`[data-place="${state.place}"]`)) row.classList.add("chosen");
  const rows = [...byId("view").querySelectorAll(".chosen")];
  state.matches = [];
  for (const row of rows) {
    if (row.previousSibling?.classList.contains("chosen")) state.matches.at(-1).push(row);
    else state.matches.push([row]);
  }
  if (rows.includes(clicked)) markMatch(clicked);
  else goTo(worker(rows));
}

function worker(rows) {
  const kept = rows.filter((row) => !row.classList.contains("removed"));
  const doing = (pattern) => kept.find((row) => pattern.test(row.lastChild.textContent));
  return WORK.map(doing).find(Boolean) ?? rows[0];
}

function markMatch(row) {
  const { matches, place } = state;
  document.querySelector(".current")?.classList.remove("current");
  row?.classList.add("current");
  state.match = matches.findIndex((run) => run.includes(row));
  const rows = matches.flat().length;
  byId("matches").hidden = place === null || !byId("view").querySelector(".code");
  byId("previous").disabled = byId("next").disabled = matches.length < 2;
  byId("count").textContent = `Line ${lineOf(place)}: ` +
    (row ? `match ${state.match + 1} of ${matches.length} (${count(rows)} row${rows > 1 ? "s" : ""} in all)` : "no match here");
}

function goTo(row) {
  markMatch(row);
  if (row) reveal(row);
}

function step(by) {
  if (state.matches.length) goTo(worker(state.matches.at((state.match + by) % state.matches.length)));
}

function choose(place, clicked = null) {
  state.place = place;
  const tile = state.variant.tiles.findIndex(([at]) => at === place);
  if (tile >= 0) state.tile = tile;
  if (state.tab === "tiles") drawView();
  highlight(clicked);
  if (!byId("source").closest(".scroll").contains(clicked)) reveal(byId("source").querySelector(".chosen"));
}

// The address says which kernel is shown, so Back, Forward and links all agree with the picker.
function show() {
  const wanted = Number(location.hash.slice(1)) - 1;
  const index = wanted in VARIANTS ? wanted : 0;
  byId("kernels").selectedIndex = index;
  if (state.variant === VARIANTS[index]) return;
  Object.assign(state, { variant: VARIANTS[index], place: null, pass: null, tile: 0 });
  drawSummary();
  drawSource();
  drawView();
}

function follow({ target }) {
  const row = target.closest("[data-place]");
  if (row) choose(Number(row.dataset.place), row);
}

function press({ key, target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || target === byId("kernels")) return;
  if (key === "Enter") follow({ target });
  if (key === "n" || key === "p") step(key === "n" ? 1 : -1);
}

byId("explorer").onclick = follow;
document.onkeydown = press;
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("kernels").append(...VARIANTS.map(({ title }) => make("option", {}, title)));
byId("kernels").onchange = ({ target }) => { location.hash = target.selectedIndex + 1; show(); };
if (VARIANTS.length) {
  window.onhashchange = window.onpageshow = show;
  show();
} else byId("summary").append("No kernel was launched.");
