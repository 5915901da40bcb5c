// Which file is shown, and the address that names it: `#app.py`, `#app.py:12` for a source line,
// or `#app.py:g15` for a line that only the generated side has.

const MILLISECONDS_BETWEEN_ADDRESSES = 120; // browsers ignore a flood of them

let listing = null;
let isResting = false; // since the address last changed

const addressOf = (file, line) =>
  `#${encodeURIComponent(file.path).replaceAll("%2F", "/")}${line ? `:${line}` : ""}`;

function addressOfCursor() {
  const row = listing.cursor?.rows?.[0] ?? listing.cursor;
  return addressOf(listing.file, row && (row.source || `g${row.generated}`));
}

/** For a jump, which Back should undo. */
function pushAddress() {
  if (location.hash !== addressOfCursor()) history.pushState(null, "", addressOfCursor());
  byId("lost").hidden = true;
}

/** For a step, which is not worth a place in the history. */
function replaceAddress() {
  if (isResting || location.hash === addressOfCursor() || !listing.cursor) return;
  history.replaceState(null, "", addressOfCursor());
  byId("lost").hidden = true;
  isResting = true;
  setTimeout(() => {
    isResting = false;
    replaceAddress();
  }, MILLISECONDS_BETWEEN_ADDRESSES);
}

function show(file) {
  listing?.file.link.removeAttribute("aria-current");
  listing?.close();
  file.link.setAttribute("aria-current", "page");
  file.link.closest("details")?.setAttribute("open", "");
  file.link.scrollIntoView({ block: "nearest" });
  byId("path").replaceChildren(drawPath(file.path));
  byId("counts").replaceChildren(...drawCounts(file, true));
  byId("caveat").textContent = file.caveat;
  byId("caveat").hidden = !file.caveat;
  byId("status").replaceChildren();
  byId("expand").ariaPressed = "false";
  listing = new Listing(file);
}

/** Shows a line, or with none the top of the file. Says whether the file has that line. */
function showLine(file, line, side = "source") {
  if (file !== listing?.file || !line) show(file);
  code.focus();
  return !line || listing.reveal(side, line);
}

function goTo(file, line) {
  showLine(file, line);
  pushAddress();
}

function showAddress() {
  let named = location.hash.slice(1);
  try {
    named = decodeURIComponent(named);
  } catch {
    // It was typed with a bare %, so it stands for itself.
  }
  const withPath = (path) => files.find((file) => file.path === path);
  const [, path, side, line] = (!withPath(named) && /^(.*):(g?)(\d+)$/s.exec(named)) || [, named];
  const file = withPath(path);
  const isFound = showLine(file ?? files[0], file && Number(line), side ? "generated" : "source");
  let lost = "";
  if (named && !file) lost = `This page has no file “${path}”, so it shows its first file.`;
  else if (!isFound) lost = `${path} has no ${side ? "generated " : ""}line ${line}.`;
  byId("lost").textContent = lost;
  byId("lost").hidden = !lost;
}
