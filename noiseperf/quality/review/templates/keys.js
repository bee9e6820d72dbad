// Keys and buttons lead to the same actions. A letter that starts a label's name begins a search for
// it instead, and then acts only with Alt. No letter accepts an item, since it may be a slip.
const SHORTCUTS = {
  Enter: "accept", s: "unsure", u: "undo", b: "back", n: "forward", m: "suggestion",
  x: "remove", Delete: "remove", Backspace: "remove", Escape: "deselect", f: "finish",
  q: "start-earlier", w: "start-later", e: "end-earlier", r: "end-later", "/": "search", "?": "help",
};
const DECIDING = ["accept", "unsure"];
const DOUBLE_CLICK = 400; // ms

function letterKey(letter) {
  return element("kbd", { className: "letter", title: letter });
}

function showLetterKeys() {
  for (const key of document.querySelectorAll("kbd.letter")) {
    key.textContent = (palette.startsName(key.title) ? "Alt " : "") + key.title.toUpperCase();
  }
}

// On a keyboard of another script, or one that shifts its digits, a key goes by its place.
function keyOf({ key, code }) {
  const placed = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  if (placed && !/^[a-z\d/?]$/i.test(key)) return placed.toLowerCase();
  return key.length === 1 ? key.toLowerCase() : key;
}

function actionOf(event) {
  const key = keyOf(event);
  const action = !(event.repeat && DECIDING.includes(SHORTCUTS[key])) && ACTIONS[SHORTCUTS[key]]; // a held key must not run through items
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey && ACTIONS.undo;
  if (event.altKey) return key.length === 1 && action;
  if (!editor) return action;
  if (key.startsWith("Arrow")) return () => editor.arrow(key, event.shiftKey);
  if (palette.byKey(key) !== undefined) return () => palette.pick(palette.byKey(key));
  const typing = /^[\p{L}\d]$/u.test(event.key) && (palette.startsName(event.key) || !(SHORTCUTS[key] || /\d/.test(key)));
  return typing && !$("#search").hidden ? () => palette.type(event.key) : action;
}

addEventListener("keydown", (event) => {
  const ownsKey = event.key === "Enter" ? "input, select, button, a" : "input, select";
  if (!status || $("#manual").open || screen() === "closed" || event.target.closest(ownsKey)) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

// The second half of a double click or tap would decide the next item, unseen. It may have been
// made before that item showed, and be handled only later.
let readyAt = 0;

addEventListener("click", async (event) => {
  const button = event.target.closest("[data-do]");
  const action = ACTIONS[button?.dataset.do];
  if (!DECIDING.includes(button?.dataset.do)) return action?.();
  if (button.ariaDisabled || event.detail > 1 || event.timeStamp < readyAt) return;
  button.ariaDisabled = true;
  await action();
  readyAt = performance.now() + DOUBLE_CLICK;
  setTimeout(() => (button.ariaDisabled = null), DOUBLE_CLICK + 20);
});

// A clicked button takes no focus, so Enter still accepts.
addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());

$("#understood").onclick = () => $("#manual").close();
