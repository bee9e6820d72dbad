// The ending: what was found or done, the repaired files, and the changes to look through.
function showEnding(status) {
  const { summary, warnings, files } = status.ending;
  const part = ({ table: columns }) => table(columns.map(([head]) => head), columns[0][1].map((_, at) => columns.map(([, cells]) => cells[at])));
  $("#summary").replaceChildren(
    ...summary.map((line) => (line.table ? element("div", { className: "wide" }, part(line)) : element("p", {}, line))),
    ...warnings.map((line) => element("p", { className: "warning" }, line)),
  );
  $("#outdated").hidden = status.complete;
  const link = (name, at) => element("a", { href: address(`files/${at}`), download: name }, `Download ${name}`);
  $("#downloads").replaceChildren(...files.map(link));
  $("#more").hidden = !(status.open_for_all || status.more);
  $("#more").textContent = status.open_for_all ? "Go on reviewing" : `Review ${number(status.more)} more`;
  if (!SCORING) listChanges();
}

let listings = 0;

async function listChanges(offset = 0) {
  const listing = ++listings;
  const query = { offset, by: $("#by").value, search: $("#among").value.trim() };
  const answer = await ask("changes", { query }).catch((error) => tell(error.message));
  if (!answer || listing !== listings) return; // a later search has overtaken this one
  if (!offset) $("#changes").replaceChildren();
  $("#changes").append(...answer.changes.map(changeRow));
  $("#total").textContent = number(answer.total);
  $("#further").hidden = $("#changes").children.length >= answer.total;
}

function changeRow(change) {
  const who = change.by === "person" ? (status.team.length ? "a reviewer" : "you") : `the model, ${Math.round(100 * change.probability)}% sure`;
  return element(
    "li",
    {},
    changedText(change),
    element(
      "p",
      { className: "row" },
      ...chips(change.before, change.before_spans, change),
      "→",
      ...chips(change.after, change.after_spans, change),
      element("span", { className: "quiet" }, `${who} · ${change.where}`),
    ),
  );
}

function changedText({ text, tokens, place }) {
  if (!tokens) return element("p", { className: "text", dir: direction(text) }, text);
  const word = (token, at) => [gapBefore(tokens, at), overlap(place, [at, at + 1]) ? element("mark", {}, token) : token];
  return element("p", { dir: direction(tokens.join(" ")) }, ...tokens.flatMap(word));
}

// The table of changes parts several entities with " | ".
function chips(labels, spans, { text, choices }) {
  if (!TAGGING) return [palette.chip(labels, null, choices)];
  if (!spans) return [element("span", { className: "chip none" }, "no entity")];
  const words = spans.split(" | ").map((span) => span !== text && joined(span.split(" ")));
  return labels.split(" | ").map((label, at) => palette.chip(label, words[at]));
}

$("#by").onchange = $("#among").oninput = () => listChanges();
$("#further").onclick = () => listChanges($("#changes").children.length);
