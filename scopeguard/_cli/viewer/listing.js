// One file's code, with its folds and its cursor.

const ROWS_PER_BLOCK = 64;
const MILLISECONDS_PER_SLICE = 8;
const ROWS_AROUND = 100; // more than a screen holds

/** One file's code. Rows are drawn a block at a time, so that a long file never holds up input. */
class Listing {
  constructor(file) {
    this.file = file;
    this.rows = file.rows.map(([source, generated, origin, kind, left, right = left], index) => (
      { index, source, generated, origin, kind, left, right }
    ));
    this.rowsByOrigin = Map.groupBy(this.rows, (row) => row.origin);
    this.notesByLine = Map.groupBy(file.notes, (note) => note.line);
    this.notesByRow = Map.groupBy(file.notes, (note) => note.row);
    this.litOrigin = 0;
    this.cursor = null; // a row, or a fold
    this.folds = [];
    this.undrawn = new Set();
    this.laidOut = new Set();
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
      block.append(...(this.notesByRow.get(row.index) ?? []).map(drawNote), row.node);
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
    if (block) {
      this.layOutAround(stop);
      stop.node.scrollIntoView({ block });
    }
    this.light(stop.origin);
  }

  /** Shows a line of one side, even in a closed fold. Says whether there is such a line. */
  reveal(side, line) {
    const row = line > 0 && this.rows.find((each) => each[side] === line);
    if (!row) return false;
    if (row.fold) this.setOpen(row.fold, true);
    this.moveTo(row, "center");
    return true;
  }

  /** Blocks off screen have only a guessed height. Those near a stop need their true one before
   * we scroll there, or they grow afterwards and push it out of sight. */
  layOutAround(stop) {
    const stops = this.stops();
    const here = stops.indexOf(stop);
    const near = stops.slice(Math.max(0, here - ROWS_AROUND), here + ROWS_AROUND);
    for (const block of this.laidOut) block.classList.remove("near");
    this.laidOut = new Set(near.map((each) => each.block).filter(Boolean));
    for (const block of this.laidOut) {
      this.draw(block);
      block.classList.add("near");
    }
  }

  /** Where the cursor can be: every fold, and every row that no fold hides. */
  stops() {
    return this.rows.flatMap((row) => {
      const heading = row.fold?.rows[0] === row ? [row.fold] : [];
      return isFolded(row) ? heading : [...heading, row];
    });
  }

  /** The first stop on screen, or with a negative direction the last. */
  edgeOfScreen(direction) {
    const stops = this.stops();
    const isSeen = (stop) => {
      if (stop.block && !isOnScreen(stop.block)) return false;
      if (stop.block) this.draw(stop.block);
      return isOnScreen(stop.node);
    };
    return direction > 0 ? stops.find(isSeen) : stops.findLast(isSeen);
  }

  /** The cursor, unless the reader has scrolled away from it. */
  cursorInSight() {
    return this.cursor && isOnScreen(this.cursor.node) ? this.cursor : null;
  }

  step(direction) {
    const stops = this.stops();
    const cursor = this.cursorInSight();
    const next = cursor ? stops[stops.indexOf(cursor) + direction] : this.edgeOfScreen(direction);
    if (next) this.moveTo(next, "nearest");
  }

  /** Moves to the next site or finding, and says whether there was one. */
  jump(direction, fromFarEnd = false) {
    const cursor = this.cursorInSight();
    let start = direction > 0 ? 0 : Infinity;
    if (!fromFarEnd) {
      start = cursor ? indexOf(cursor) + direction : indexOf(this.edgeOfScreen(direction)) ?? start;
    }
    const ahead = (row) =>
      (row.index - start) * direction >= 0 && this.notesByLine.get(row.source)?.some(isStop);
    const next = direction > 0 ? this.rows.find(ahead) : this.rows.findLast(ahead);
    if (next) this.moveTo(next, "center");
    return Boolean(next);
  }

  /** Opens or closes every fold, and keeps what the reader is looking at where it is. */
  setAllOpen(open) {
    let held = this.cursorInSight() ?? this.edgeOfScreen(1);
    const top = held?.node.getBoundingClientRect().top;
    for (const fold of this.folds) this.setOpen(fold, open);
    if (!held) return;
    if (isFolded(held)) held = held.fold;
    this.layOutAround(held);
    code.scrollTop += held.node.getBoundingClientRect().top - top;
  }
}

const isStop = (note) => note.level !== "marked";
const isFolded = (row) => Boolean(row.fold) && !(row.fold.details.open && row.block);
const indexOf = (stop) => (stop?.rows?.[0] ?? stop)?.index;

function isOnScreen(node) {
  const [box, screen] = [node, code].map((each) => each.getBoundingClientRect());
  return box.bottom > screen.top + 1 && box.top < screen.bottom - 1;
}
