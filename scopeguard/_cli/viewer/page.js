"use strict";

// Users' text goes only into text nodes, never into markup.

const ROWS_PER_BLOCK = 64;
const MILLISECONDS_PER_SLICE = 8;

const byId = (id) => document.getElementById(id);
const { files, problems } = JSON.parse(byId("data").textContent);
const code = byId("code");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

// Drawing

/** Runs alternate between a piece of text and its classes. */
const textOf = (runs) => runs.filter((_, index) => index % 2 === 0).join("");

function drawCell(side, line, runs) {
  const cell = element("div", `cell ${side}`);
  if (!line) return cell;
  cell.dataset.line = line;
  for (let index = 0; index < runs.length; index += 2) {
    const [text, classes] = [runs[index], runs[index + 1]];
    cell.append(classes ? element("span", classes, text) : text);
    // A line that is new from end to end needs no marks inside it.
    if (text.trim() && !classes.includes("differs")) cell.classList.add("partly");
  }
  const indentation = /^ */.exec(runs[0] ?? "")[0].length;
  cell.style.setProperty("--hanging", `min(${indentation + 2}ch, 40%)`);
  return cell;
}

/** Messages quote code between backticks. */
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));

function drawNote({ level, title, text, details }) {
  const headline = element("p", "", element("b", "", ...prose(title)), " ", ...prose(text));
  const more = details.map((detail) => element("p", "", ...prose(detail)));
  return element("div", `note ${level}`, headline, ...more);
}

function drawCounts(file, inWords) {
  return Object.entries(file.counts).map(([level, [number, words]]) => {
    const count = element("span", `count ${level}`, inWords ? words : number);
    count.title = words;
    return count;
  });
}

/** One file's code. Rows are drawn a block at a time, so that a long file never holds up input. */
class Listing {
  constructor(file) {
    this.file = file;
    this.rows = file.rows.map(([source, generated, origin, kind, left, right = left], index) => (
      { index, source, generated, origin, kind, left, right }
    ));
    this.rowsByOrigin = Map.groupBy(this.rows, (row) => row.origin);
    this.notesByLine = Map.groupBy(file.notes, (note) => note.line);
    this.litOrigin = 0;
    this.cursor = null; // a row, or a fold
    this.folds = [];
    this.undrawn = new Set();
    this.nearScreen = new IntersectionObserver(
      (entries) => entries.forEach((entry) => entry.isIntersecting && this.draw(entry.target)),
      { root: code, rootMargin: "100%" },
    );
    code.replaceChildren();
    for (const [start, stop, label] of file.stretches) {
      const rows = this.rows.slice(start, stop);
      if (label) this.addFold(rows, label);
      else this.addBlocks(code, rows);
    }
    code.scrollTop = 0;
    this.drawSlice();
  }

  close() {
    this.nearScreen.disconnect();
    this.undrawn.clear();
  }

  addFold(rows, label) {
    const node = element("summary", "", label);
    const fold = { rows, node, details: element("details", "fold", node) };
    for (const row of rows) row.fold = fold;
    node.fold = fold;
    fold.details.addEventListener("toggle", () => this.setOpen(fold, fold.details.open));
    this.folds.push(fold);
    code.append(fold.details);
  }

  setOpen(fold, open) {
    fold.details.open = open;
    if (open && !fold.rows[0].block) this.addBlocks(fold.details, fold.rows);
    if (!open && this.cursor?.fold === fold) this.moveTo(fold);
  }

  addBlocks(parent, rows) {
    for (let start = 0; start < rows.length; start += ROWS_PER_BLOCK) {
      const block = element("div", "block");
      block.rows = rows.slice(start, start + ROWS_PER_BLOCK);
      block.style.setProperty("--rows", block.rows.length);
      for (const row of block.rows) row.block = block;
      this.undrawn.add(block);
      this.nearScreen.observe(block);
      parent.append(block);
    }
    this.timer ??= setTimeout(() => this.drawSlice());
  }

  /** Draws what is off screen too, in the end, so that the browser's own search finds it. */
  drawSlice() {
    clearTimeout(this.timer);
    const deadline = performance.now() + MILLISECONDS_PER_SLICE;
    for (const block of this.undrawn) {
      this.draw(block);
      if (performance.now() > deadline) break;
    }
    this.timer = this.undrawn.size ? setTimeout(() => this.drawSlice()) : null;
  }

  draw(block) {
    if (!this.undrawn.delete(block)) return;
    this.nearScreen.unobserve(block);
    for (const row of block.rows) {
      const left = drawCell("source", row.source, row.left);
      const right = drawCell("generated", row.generated, row.right);
      row.node = element("div", `row ${row.kind}`, left, right);
      row.node.row = row;
      if (row.origin === this.litOrigin) row.node.classList.add("lit");
      block.append(...(this.notesByLine.get(row.source) ?? []).map(drawNote), row.node);
    }
  }

  /** Lights a source line and all the code that came from it. */
  light(origin = 0) {
    if (origin === this.litOrigin) return;
    for (const row of this.rowsByOrigin.get(this.litOrigin) ?? []) row.node?.classList.remove("lit");
    const rows = this.rowsByOrigin.get(origin) ?? [];
    for (const row of rows) row.node?.classList.add("lit");
    this.litOrigin = origin;
    byId("status").replaceChildren(...describe(rows));
  }

  /** Puts the cursor on a row or a fold, and scrolls it to `block` as `scrollIntoView` does. */
  moveTo(stop, block) {
    this.cursor?.node.classList.remove("cursor");
    this.cursor = stop;
    if (stop.block) this.draw(stop.block);
    stop.node.classList.add("cursor");
    if (block) stop.node.scrollIntoView({ block });
    this.light(stop.origin);
  }

  step(direction) {
    const stops = this.rows.flatMap((row) => {
      const heading = row.fold?.rows[0] === row ? [row.fold] : [];
      return row.fold && !(row.fold.details.open && row.block) ? heading : [...heading, row];
    });
    const next = stops[this.cursor ? stops.indexOf(this.cursor) + direction : 0];
    if (next) this.moveTo(next, "nearest");
  }

  /** Moves to the next row that has a note, and says whether there was one. */
  jump(direction) {
    const start = direction > 0 ? -1 : Infinity;
    const here = (this.cursor?.rows?.[0] ?? this.cursor)?.index ?? start;
    const ahead = (row) => this.notesByLine.has(row.source) && (row.index - here) * direction > 0;
    const next = direction > 0 ? this.rows.find(ahead) : this.rows.findLast(ahead);
    if (next) this.moveTo(next, "center");
    return Boolean(next);
  }
}

/** Where a line went, in words: its counterpart may be off screen. */
function describe(rows) {
  const source = rows.find((row) => row.source);
  if (!source) return [];
  const ranges = [];
  for (const { generated } of rows.filter((row) => row.generated)) {
    if (ranges.at(-1)?.[1] === generated - 1) ranges.at(-1)[1] = generated;
    else ranges.push([generated, generated]);
  }
  const lines = ranges.map(([first, last]) => (first === last ? first : `${first}–${last}`));
  const fate = lines.length ? `generated ${lines.join(", ")}` : "removed";
  return [`Source line ${source.source} → ${fate}    `, element("code", "", textOf(source.left).trim())];
}

// Files

let listing = null;

function listFiles() {
  const someAreBusy = files.some((file) => !file.quiet);
  for (const file of files) {
    const cut = file.path.search(/[^/\\]*$/);
    const folder = element("span", "folder", file.path.slice(0, cut));
    const name = element("span", "name", folder, document.createElement("wbr"), file.path.slice(cut));
    file.link = element("a", "", name, ...drawCounts(file, false));
    file.link.href = `#${encodeURIComponent(file.path)}`;
    const list = file.quiet && someAreBusy ? byId("quiet").lastChild : byId("files");
    list.append(element("li", "", file.link));
  }
  for (const problem of problems) byId("problems").lastChild.append(element("li", "", problem));
  for (const [id, fate] of [["quiet", "with nothing to rewrite"], ["problems", "not shown"]]) {
    const { firstChild: summary, lastChild: list } = byId(id);
    summary.textContent = `${counted(list.children.length, "file")} ${fate}`;
    byId(id).hidden = !list.children.length;
  }
  // The order of the list, for the keys that walk it.
  files.sort((one, other) => one.quiet - other.quiet);
}

function show(file) {
  if (file === listing?.file) return;
  listing?.file.link.removeAttribute("aria-current");
  listing?.close();
  file.link.setAttribute("aria-current", "page");
  file.link.closest("details")?.setAttribute("open", "");
  file.link.scrollIntoView({ block: "nearest" });
  byId("path").textContent = file.path;
  byId("counts").replaceChildren(...drawCounts(file, true));
  byId("caveat").textContent = file.caveat;
  byId("caveat").hidden = !file.caveat;
  byId("status").replaceChildren();
  byId("expand").ariaPressed = "false";
  listing = new Listing(file);
}

function showFileInAddress() {
  show(files.find((file) => file.link.hash === location.hash) ?? files[0]);
  code.focus();
}

function goTo(file) {
  show(file);
  location.hash = file.link.hash;
}

const passesFilter = (file) => !file.link.hidden;

/** The listed files after the current one, or before it, nearest first. */
function filesBeyond(direction) {
  const index = files.indexOf(listing.file);
  return (direction > 0 ? files.slice(index + 1) : files.slice(0, index).reverse()).filter(passesFilter);
}

function filterFiles() {
  const wanted = byId("filter").value.toLowerCase();
  for (const file of files) file.link.hidden = !file.path.toLowerCase().includes(wanted);
  if (wanted) byId("quiet").open = true;
}

// Commands

function nextFile(direction) {
  const [file] = filesBeyond(direction);
  if (file) goTo(file);
}

function nextNote(direction) {
  if (listing.jump(direction)) return;
  const file = filesBeyond(direction).find((each) => each.notes.length);
  if (!file) return;
  goTo(file);
  listing.jump(direction);
}

function toggleFold() {
  const fold = listing.cursor?.rows ? listing.cursor : listing.cursor?.fold;
  if (fold) listing.setOpen(fold, !fold.details.open);
}

function toggleAllFolds() {
  const open = byId("expand").ariaPressed !== "true";
  byId("expand").ariaPressed = String(open);
  for (const fold of listing.folds) listing.setOpen(fold, open);
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

const KEYS = {
  j: () => listing.step(1),
  k: () => listing.step(-1),
  ArrowDown: () => listing.step(1),
  ArrowUp: () => listing.step(-1),
  n: () => nextNote(1),
  p: () => nextNote(-1),
  "]": () => nextFile(1),
  "[": () => nextFile(-1),
  Enter: toggleFold,
  e: toggleAllFolds,
  "/": () => byId("filter").focus(),
  t: toggleTheme,
  "?": () => byId("keys").showModal(),
};
const BUTTONS = { previous: "p", next: "n", expand: "e", theme: "t", "show-keys": "?" };

function onKey(event) {
  const { key, target } = event;
  const modified = (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
  if (modified || event.metaKey || byId("keys").open) return;
  if (target === byId("filter")) {
    if (key === "Enter" && files.some(passesFilter)) goTo(files.find(passesFilter));
    if (key === "Enter" || key === "Escape") code.focus();
  } else if (Object.hasOwn(KEYS, key) && !(key === "Enter" && target.matches("a, button, summary"))) {
    event.preventDefault();
    if (/^([jknp]|Arrow.*)$/.test(key)) code.focus(); // so that Enter acts on the cursor
    KEYS[key]();
  }
}

function start() {
  listFiles();
  showFileInAddress();
  addEventListener("hashchange", showFileInAddress);
  addEventListener("keydown", onKey);
  for (const [id, key] of Object.entries(BUTTONS)) byId(id).addEventListener("click", KEYS[key]);
  byId("filter").addEventListener("input", filterFiles);

  // Not `mouseover`, which also fires when the keys scroll the code under a resting pointer.
  code.addEventListener("mousemove", ({ target }) => listing.light(target.closest(".row")?.row.origin));
  code.addEventListener("mouseleave", () => listing.light(listing.cursor?.origin));
  code.addEventListener("mousedown", ({ target }) => {
    // A selection stays on the side where it began, so what is copied is code.
    const side = ["source", "generated"].find((name) => target.closest(`.${name}`));
    if (side) code.dataset.selecting = side;
    else delete code.dataset.selecting;
    const stop = target.closest(".row")?.row ?? target.fold;
    if (stop) listing.moveTo(stop);
  });
}

start();
