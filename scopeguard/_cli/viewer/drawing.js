"use strict";

// Turns the page's data into elements. Users' text goes only into text nodes, never into markup.

const LONG_WORD = /\S{20}/;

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

/** Runs alternate between a piece of text and its classes. */
const textOf = (runs) => runs.filter((_, index) => index % 2 === 0).join("");

/** The text in pieces, so that a line wraps at its punctuation and not inside a name. */
function breakable(text) {
  const pieces = text.split(/(?<=[(\[{,.=/])/);
  return pieces.flatMap((piece) => (/[(\[{,.=/]$/.test(piece) ? [piece, element("wbr")] : [piece]));
}

/** A path or a dotted name. It wraps between its parts, and a part too long is cut short. */
function drawName(name, separator) {
  const parts = name.split(separator);
  const drawn = parts.map((part, index) => element("span", index < parts.length - 1 ? "part folder" : "part", part));
  return Object.assign(element("span", "name", ...drawn), { title: name });
}

const drawPath = (path) => drawName(path, /(?<=[/\\])/);

function drawCell(side, line, runs) {
  const cell = element("div", `cell ${side}`);
  if (!line) return cell;
  cell.dataset.line = line;
  const isLong = LONG_WORD.test(textOf(runs));
  for (let index = 0; index < runs.length; index += 2) {
    const [text, classes] = [runs[index], runs[index + 1]];
    const parts = isLong ? breakable(text) : [text];
    cell.append(...(classes ? [element("span", classes, ...parts)] : parts));
    // A line that is new from end to end needs no marks inside it.
    if (text.trim() && !classes.includes("differs")) cell.classList.add("partly");
  }
  const indentation = /^ */.exec(runs[0] ?? "")[0].length;
  // Not a percentage, which padding and text-indent would take of different widths.
  cell.style.setProperty("--hanging", `min(${indentation + 2}ch, 14vw)`);
  return cell;
}

/** Messages quote code between backticks. */
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", ...breakable(part)) : part));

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
