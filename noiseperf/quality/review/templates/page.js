// Which screen shows, and the decisions. The page moves on only once the server has saved one.
let status = null;
let editor = null; // of the item on screen
let busy = false;
let asked = 0; // so that a slow poll never replaces a later answer
let lastingNotice = null;
const undoings = []; // of edits and decisions, the latest last

const screen = () => document.body.dataset.screen;
const suggested = () => (editor.item.suggestion ? editor.suggestions() : []);
const seen = (item) => ({ state: item.state, marks: item.marks });
const isEnding = ({ ending, step }) => Boolean(ending) || (LEAD && step === "ending");
const unsaved = () => Boolean(editor) && !same(editor.marks, editor.item.marks);

// `choices` are buttons: what each says, and what it does.
function tell(message, { className = "warning", choices = {} } = {}) {
  const buttons = Object.entries(choices).map(([words, onclick]) => element("button", { onclick }, words));
  Object.assign($("#notice"), { hidden: !message, className }).replaceChildren(message ?? "", ...buttons);
}

// One at a time: a key that is pressed meanwhile must not decide an item that nobody has seen.
async function act(action) {
  if (busy) return;
  busy = document.body.ariaBusy = true;
  asked += 1;
  tell(null);
  try {
    await action();
  } catch (error) {
    tell(error.message);
  }
  busy = document.body.ariaBusy = false;
}

// No edit is left behind on an item: it is saved or dropped first, as the reviewer says.
function leave(action) {
  if (!unsaved()) return act(action);
  const after = (settle) => () => act(async () => (await settle()) !== false && action());
  const choices = { "Save it": after(() => decide("reviewed")), "Drop it": after(() => record(editor.item.marks)) };
  tell("Your change to this item is not saved.", { choices });
}

function show({ item, status: latest }) {
  const fresh = screen() !== "ending" || !same([latest.ending, latest.complete], [status.ending, status.complete]);
  status = latest;
  showProgress(status);
  if (item) return showItem(item);
  editor = null;
  palette.use(status.labels);
  if (status.ending && fresh) showEnding(status);
  document.body.dataset.screen = status.ending ? "ending" : "waiting";
  $("#place").textContent = "";
  Object.assign($("#progress"), { max: 1, value: 1 });
  document.querySelectorAll("section [data-do=back]").forEach((button) => (button.disabled = status.last === null));
  $("#retry").hidden = !LEAD || isEnding(status) || !(status.problem || (status.open_for_all && status.reviewed_by_all > 1));
  $("#doing").textContent = waitingFor(status);
}

function waitingFor({ problem, step, complete, open_for_all }) {
  if (problem) return LEAD ? `This did not work: ${problem}` : "There is nothing for you just now.";
  if (complete) return "The review is complete. Thank you.";
  if (LEAD && step === "ending") return SCORING ? "Working out the scores…" : "Repairing the corpus…";
  if (LEAD && open_for_all) return "The reviewers are at work. Any item that they cannot settle will show here.";
  if (LEAD) return "Learning from the corrections…";
  return "You have done your share. If more comes, it will show here.";
}

function showItem(item) {
  document.body.dataset.screen = "item";
  $("#search").value = "";
  palette.use(status.labels, item.choices);
  editor = new (TAGGING ? SpanEditor : TextEditor)(item, edit);
  $("#place").textContent = `Round ${item.round} · ${number(item.position)} of ${number(item.size)}`;
  Object.assign($("#progress"), { max: item.size, value: item.position - (item.state === "open") });
  $("#where").textContent = item.where;
  $("#actions [data-do=forward]").disabled = item.state === "open";
  $("#actions [data-do=back]").disabled = item.previous === null;
  $("#item").classList.toggle("long", editor.length > 500);
  if (item.news) tell(item.news, { className: "news" });
  render();
  $("#card").scrollTop = 0;
  $("#card").focus({ preventScroll: true });
  if (!matchMedia("(prefers-reduced-motion)").matches) $("#item").animate({ opacity: [0.4, 1] }, 150);
}

function render() {
  const { item, marks } = editor;
  marks.forEach((mark) => palette.add(mark[2]));
  editor.render();
  $("#state").textContent = unsaved() ? "Not saved yet" : { open: "", unsure: "Skipped as unsure", reviewed: "Reviewed" }[item.state];
  $("#accept span").textContent = unsaved() ? "Save" : "Accept";
  $("[data-do=undo]").disabled = !undoings.length;
  const answer = ([name, theirs]) => element("button", { onclick: () => edit(theirs) }, element("bdi", {}, name), ...editor.chips(theirs));
  $("#answers").hidden = !item.answers.length;
  $("#answers").replaceChildren("The reviewers said", ...item.answers.map(answer));
  const edits = suggested();
  $("#suggestion").hidden = !edits.length;
  $("#suggestion").replaceChildren(
    "The model suggests",
    ...edits.map(({ look, make }) => element("button", { onclick: () => edit(make(marks)) }, ...look)),
    element("button", { className: "plain", onclick: ACTIONS.suggestion }, edits.length > 1 ? "Take all" : "Take it", letterKey("m")),
  );
  showLetterKeys();
}

function setMarks(marks) {
  editor.use(marks);
  render();
}

function record(marks) {
  const { item, marks: old } = editor;
  if (!same(marks, old)) {
    undoings.push(async () => {
      if (editor?.item.number !== item.number) await go(item.number);
      setMarks(old);
    });
  }
  setMarks(marks);
}

function edit(marks) {
  if (busy) return;
  tell(null);
  record(marks);
}

async function go(number) {
  show(await ask(`items/${number}`));
}

async function resume() {
  const answer = await ask("status");
  if (answer.status.open && !isEnding(answer.status)) await go(answer.status.next);
  else show(answer);
}

async function save(number, was, decision) {
  const answer = await ask(`items/${number}`, { body: { ...decision, was } });
  if (answer.outdated) tell("This item was decided elsewhere meanwhile, as shown now. Your version was not saved.");
  return answer;
}

// Says whether it was saved. Unless the reviewer moves `onward`, the item stays on screen.
async function decide(state, onward = false) {
  const { item, marks } = editor;
  const decision = { state, marks: state === "reviewed" ? marks : item.given };
  const answer = await save(item.number, seen(item), decision);
  if (!answer.outdated) {
    undoings.push(async () => {
      const undone = await save(item.number, decision, seen(item));
      await go(item.number);
      if (!undone.outdated) setMarks(marks);
    });
  }
  if (onward || answer.outdated) show(answer);
  else await go(item.number);
  return !answer.outdated;
}

async function wish(name) {
  show(await ask(name, { body: {} }));
}

const ACTIONS = {
  accept: () => editor && palette.takeTyped() && act(() => decide("reviewed", true)),
  unsure() {
    if (!editor) return;
    const { marks, item } = editor;
    const skip = () => act(() => decide("unsure", true));
    if (same(marks, item.given) && same(item.marks, item.given)) return skip();
    tell("An unsure item loses your correction.", { choices: { "Skip it anyway": skip, "Keep it": () => tell(null) } });
  },
  undo: () => undoings.length && act(() => undoings.pop()()),
  back() {
    const earlier = editor ? editor.item.previous : status.last;
    if (earlier !== null) leave(() => go(earlier));
  },
  forward() {
    if (!editor || editor.item.state === "open") return;
    leave(() => (editor.item.following === null ? resume() : go(editor.item.following)));
  },
  skipped: () => leave(() => go(status.unsure.find((each) => each > editor?.item.number) ?? status.unsure[0])),
  suggestion: () => editor && edit(suggested().reduce((marks, { make }) => make(marks), editor.marks)),
  remove: () => editor?.remove?.(),
  deselect: () => editor?.choose?.(null),
  "start-earlier": () => editor?.moveEnd?.(0, -1),
  "start-later": () => editor?.moveEnd?.(0, 1),
  "end-earlier": () => editor?.moveEnd?.(1, -1),
  "end-later": () => editor?.moveEnd?.(1, 1),
  search: () => $("#search").focus(),
  help: () => $("#manual").showModal(),
  finish: () => LEAD && status.reviewed_by_all > 1 && leave(() => wish("finish")),
  more: () => act(() => wish("more")),
  stop: () =>
    act(async () => {
      await ask("stop", { body: {} });
      document.body.dataset.screen = "closed";
    }),
};

palette.onPick = (label) => editor.label(label) || tell("Choose the words first, then their type.");
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());

async function poll() {
  const before = asked;
  const answer = await ask("status").catch((error) => ({ failure: error.message }));
  if (busy || asked !== before || screen() === "closed") return;
  const trouble = answer.failure || (editor && LEAD && answer.status.problem) || answer.status.warning;
  if (trouble !== lastingNotice && (trouble || lastingNotice)) tell((lastingNotice = trouble));
  if (answer.failure) return;
  if (editor) return showProgress((status = answer.status));
  if (answer.status.open && !answer.status.problem && !isEnding(answer.status)) await act(resume);
  else show(answer);
}

async function keepPolling() {
  await act(resume);
  while (screen() !== "closed") {
    await new Promise((done) => setTimeout(done, screen() === "waiting" && status?.step ? 250 : 750));
    if (!document.hidden) await poll();
  }
}

keepPolling();
