// The list of files, and the filter that finds files, functions and classes in it.

const MOST_MATCHES = 200;

let matches = null; // null while the filter is empty
let chosen = 0;

function drawLink(file, line, ...children) {
  const link = element("a", "", ...children);
  link.href = addressOf(file, line);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for a new tab or window
    event.preventDefault();
    goTo(file, line);
  });
  return link;
}

function listFiles() {
  const someAreBusy = files.some((file) => !file.quiet);
  for (const file of files) {
    file.link = drawLink(file, 0, drawPath(file.path), ...drawCounts(file, false));
    const list = file.quiet && someAreBusy ? byId("quiet").lastChild : byId("files");
    list.append(element("li", "", file.link));
  }
  for (const problem of problems) byId("problems").lastChild.append(element("li", "", problem));
  for (const [id, fate] of [["quiet", "with nothing to show"], ["problems", "not shown"]]) {
    const { firstChild: summary, lastChild: list } = byId(id);
    summary.textContent = `${counted(list.children.length, "file")} ${fate}`;
    byId(id).hidden = !list.children.length;
  }
  // The order of the list, for the keys that walk it.
  files.sort((one, other) => one.quiet - other.quiet);
}

/** How well a name answers what was typed: 0 is best, and -1 is no match. */
function rank(wanted, whole, last) {
  const [typed, lowerWhole, lowerLast] = [wanted, whole, last].map((text) => text.toLowerCase());
  return [
    last === wanted || whole === wanted,
    lowerLast === typed || [".", "/"].some((mark) => (mark + lowerWhole).endsWith(mark + typed)),
    lowerLast.startsWith(typed),
    lowerLast.includes(typed),
    lowerWhole.includes(typed),
  ].indexOf(true);
}

function search(wanted) {
  const candidates = files.flatMap((file) => [
    { file, line: 0, rank: rank(wanted, file.path, /([^/\\]*?)(\.py)?$/.exec(file.path)[1]) },
    ...file.definitions.map(([name, line]) => (
      { file, line, name, rank: rank(wanted, name, name.split(".").at(-1)) }
    )),
  ]);
  return candidates.filter((each) => each.rank >= 0).sort((one, other) => one.rank - other.rank);
}

function drawMatch({ file, line, name }) {
  if (!name) return drawLink(file, 0, drawPath(file.path), ...drawCounts(file, false));
  const place = element("span", "place", drawPath(`${file.path}:${line}`));
  const link = drawLink(file, line, drawName(name, /(?<=\.)/), place);
  link.className = "function";
  return link;
}

function applyFilter() {
  const wanted = byId("filter").value.trim();
  matches = wanted ? search(wanted.replace(/^(def|class)\s+|\(\)?$/g, "")) : null;
  const shown = matches?.slice(0, MOST_MATCHES) ?? [];
  const more = (matches?.length ?? 0) - shown.length;
  byId("matches").replaceChildren(...shown.map((match) => element("li", "", drawMatch(match))));
  byId("tally").textContent = matches?.length === 0 ? `No match for “${wanted}”`
    : more ? `${more} more; type more of the name` : "";
  byId("lists").hidden = Boolean(matches);
  choose(0);
}

/** Marks the match that Enter opens. */
function choose(index) {
  const links = byId("matches").querySelectorAll("a");
  chosen = Math.max(0, Math.min(index, links.length - 1));
  links.forEach((link, place) => link.classList.toggle("chosen", place === chosen));
  links[chosen]?.scrollIntoView({ block: "nearest" });
}

function clearFilter() {
  byId("filter").value = "";
  applyFilter();
  listing.file.link.scrollIntoView({ block: "nearest" });
  code.focus();
}

const FILTER_KEYS = {
  ArrowDown: () => choose(chosen + 1),
  ArrowUp: () => choose(chosen - 1),
  Enter: () => matches?.length && goTo(matches[chosen].file, matches[chosen].line),
  Escape: clearFilter,
};

/** The files after the current one, or before it, nearest first. The filter narrows them. */
function filesBeyond(direction) {
  const index = files.indexOf(listing.file);
  const beyond = direction > 0 ? files.slice(index + 1) : files.slice(0, index).reverse();
  const matching = new Set(matches?.map((match) => match.file) ?? files);
  return beyond.filter((file) => matching.has(file));
}
