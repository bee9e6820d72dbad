// Keys and buttons lead to the same actions.
const SHORTCUTS = {
  Enter: "accept", a: "accept", s: "unsure", u: "undo", b: "back", n: "forward", m: "suggestion",
  x: "remove", Delete: "remove", Backspace: "remove", Escape: "deselect", f: "finish",
  q: "start-earlier", w: "start-later", e: "end-earlier", r: "end-later", "/": "search", "?": "help",
};

// On a keyboard of another script, or one that shifts its digits, a key goes by its place.
function keyOf({ key, code }) {
  const placed = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  if (placed && !/^[a-z\d/?]$/i.test(key)) return placed.toLowerCase();
  return key.length === 1 ? key.toLowerCase() : key;
}

function actionOf(event) {
  const key = keyOf(event);
  if (event.ctrlKey || event.metaKey || event.altKey) return key === "z" && !event.shiftKey && ACTIONS.undo;
  if (editor && key.startsWith("Arrow")) return () => editor.arrow(key, event.shiftKey);
  if (editor && palette.byKey(key) !== undefined) return () => palette.pick(palette.byKey(key));
  const decides = ["accept", "unsure"].includes(SHORTCUTS[key]);
  return !(decides && event.repeat) && ACTIONS[SHORTCUTS[key]]; // a held key must not run through items
}

addEventListener("keydown", (event) => {
  const ownsKey = event.key === "Enter" ? "input, select, button, a" : "input, select";
  if (!status || $("#manual").open || screen() === "closed" || event.target.closest(ownsKey)) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

addEventListener("click", (event) => ACTIONS[event.target.closest("[data-do]")?.dataset.do]?.());

// A clicked button takes no focus, so Enter still accepts.
addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());

$("#understood").onclick = () => $("#manual").close();
