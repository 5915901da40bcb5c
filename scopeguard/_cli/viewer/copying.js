// Copies the real text. What is drawn lacks folded lines and line ends, and spells out control
// characters, so the browser's own copy of it would be another program.

const SIDES = ["source", "generated"];

const shownLine = (row, side) => textOf(side === "source" ? row.left : row.right);

/** A line as it is in the file, with its end. */
function savedLine(row, side) {
  const { newline, unusual } = listing.file[side];
  return unusual[row[side]] ?? shownLine(row, side) + newline;
}

const wholeText = (side) =>
  listing.rows.filter((row) => row[side]).map((row) => savedLine(row, side)).join("");

const elementAt = (node) => (node instanceof Element ? node : node?.parentElement);
const sideOf = (node) => SIDES.find((side) => elementAt(node)?.closest(`.${side}`));

/** How far into a row's saved line one end of a selection is, or null if it is not in that row. */
function offsetIn(row, side, node, offset) {
  const cell = row.node?.querySelector(`.${side}`);
  if (!row.node?.contains(node)) return null;
  // Where both sides are the same, either will do: a narrow window draws only one.
  const holder = row.kind ? cell : elementAt(node).closest(".cell") ?? cell;
  const before = new Range();
  before.selectNodeContents(holder);
  if (before.comparePoint(node, offset) < 0) return 0;
  if (holder.contains(node)) before.setEnd(node, offset);
  const [shown, saved] = [shownLine(row, side), savedLine(row, side)];
  const wanted = before.toString().length;
  let count = 0;
  for (let place = 0; place < wanted; count += 1) {
    const isSpelledOut = shown[place] !== saved[count];
    place += isSpelledOut ? /^\\(x..|u....|.)/.exec(shown.slice(place))[0].length : 1;
  }
  return count;
}

function selectedText(range, side) {
  const ends = [range.startContainer, range.endContainer];
  const isSelected = (row) => {
    if (!isFolded(row)) return range.intersectsNode(row.node ?? row.block);
    const { details } = row.fold;
    return range.intersectsNode(details) && !ends.some((node) => details.contains(node));
  };
  const lines = listing.rows.filter((row) => row[side] && isSelected(row)).map((row) => {
    const start = offsetIn(row, side, range.startContainer, range.startOffset) ?? 0;
    const end = offsetIn(row, side, range.endContainer, range.endOffset) ?? undefined;
    return savedLine(row, side).slice(start, end);
  });
  return lines.join("");
}

function onCopy(event) {
  const selection = getSelection();
  if (selection.isCollapsed || event.target === byId("filter")) return;
  const range = selection.getRangeAt(0);
  const side = sideOf(selection.anchorNode) ?? code.dataset.selecting;
  if (!SIDES.includes(side) || !range.intersectsNode(code)) return;
  event.clipboardData.setData("text/plain", selectedText(range, side));
  event.preventDefault();
}

/** A selection stays on the side where it began, or within the notes. */
function beginSelection(target) {
  code.dataset.selecting = sideOf(target) ?? "notes";
}

function selectWholeSide() {
  if (!SIDES.includes(code.dataset.selecting)) code.dataset.selecting = "generated";
  getSelection().selectAllChildren(code);
}

async function copyWhole(side) {
  const text = wholeText(side);
  let isCopied = false;
  const give = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
    event.stopImmediatePropagation();
    isCopied = true;
  };
  // The old way comes first, because a page served over plain http has no `navigator.clipboard`.
  addEventListener("copy", give, { capture: true });
  document.execCommand("copy");
  removeEventListener("copy", give, { capture: true });
  if (!isCopied) await navigator.clipboard?.writeText(text).then(() => (isCopied = true), () => {});
  const lines = counted(listing.rows.filter((row) => row[side]).length, `${side} line`);
  byId("status").replaceChildren(isCopied ? `Copied ${lines}` : "The browser refused to copy");
  const button = byId(`copy-${side}`);
  button.classList.toggle("done", isCopied);
  setTimeout(() => button.classList.remove("done"), 1500);
}
