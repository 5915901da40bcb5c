// The commands, and the keys and buttons that give them.

const THEME_KEY = "scopeguard-theme";

function nextFile(direction) {
  const [file] = filesBeyond(direction);
  if (file) goTo(file);
}

function nextLine(direction) {
  listing.step(direction);
  replaceAddress();
}

function nextNote(direction) {
  if (!listing.jump(direction)) {
    const file = filesBeyond(direction).find((each) => each.notes.some(isStop));
    if (!file) {
      byId("status").replaceChildren(`There is no ${direction > 0 ? "later" : "earlier"} site or finding`);
      return;
    }
    show(file);
    listing.jump(direction, true);
  }
  pushAddress();
}

function toggleFold() {
  const fold = listing.cursor?.rows ? listing.cursor : listing.cursor?.fold;
  if (fold) listing.setOpen(fold, !fold.details.open);
}

function toggleAllFolds() {
  const open = byId("expand").ariaPressed !== "true";
  byId("expand").ariaPressed = String(open);
  listing.setAllOpen(open);
}

/** A browser may deny a page its storage. The theme then lasts until the next reload. */
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, dataset.theme));
}

const KEYS = {
  j: () => nextLine(1),
  k: () => nextLine(-1),
  ArrowDown: () => nextLine(1),
  ArrowUp: () => nextLine(-1),
  n: () => nextNote(1),
  p: () => nextNote(-1),
  "]": () => nextFile(1),
  "[": () => nextFile(-1),
  Enter: toggleFold,
  Escape: clearFilter,
  e: toggleAllFolds,
  c: () => copyWhole("generated"),
  "/": () => byId("filter").select(),
  t: toggleTheme,
  "?": () => byId("keys").showModal(),
};
const BUTTONS = {
  previous: KEYS.p,
  next: KEYS.n,
  expand: KEYS.e,
  theme: KEYS.t,
  "show-keys": KEYS["?"],
  "copy-generated": KEYS.c,
  "copy-source": () => copyWhole("source"),
};

function actionFor(event) {
  const { key, target } = event;
  const isTyping = target === byId("filter");
  const modified = (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
  if (byId("keys").open || event.isComposing) return null;
  if (modified || event.metaKey) return key === "a" && !event.altKey && !isTyping && selectWholeSide;
  if (key === "Enter" && target.matches("a, button, summary")) return null;
  const actions = isTyping ? FILTER_KEYS : KEYS;
  return Object.hasOwn(actions, key) && actions[key];
}

function onKey(event) {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  // So that Enter then acts on the cursor.
  if (event.target !== byId("filter") && /^([jknp]|Arrow.*)$/.test(event.key)) code.focus();
  action();
}

function start() {
  const theme = withStorage((storage) => storage.getItem(THEME_KEY));
  if (theme) document.documentElement.dataset.theme = theme;
  history.scrollRestoration = "manual";
  listFiles();
  showAddress();
  addEventListener("hashchange", showAddress);
  addEventListener("keydown", onKey);
  addEventListener("copy", onCopy);
  for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
  byId("filter").addEventListener("input", applyFilter);

  // Not `mouseover`, which also fires when the keys scroll the code under a resting pointer.
  code.addEventListener("mousemove", ({ target }) => listing.light(target.closest(".row")?.row.origin));
  code.addEventListener("mouseleave", () => listing.light(listing.cursor?.origin));
  code.addEventListener("mousedown", ({ target, shiftKey, button }) => {
    // Shift extends a selection, the right button may copy it, and `code` is the scroll bar.
    if (shiftKey || button || target === code) return;
    beginSelection(target);
    const stop = target.closest(".row")?.row ?? target.fold;
    if (stop) listing.moveTo(stop);
    if (stop?.block) pushAddress();
  });
}

start();
