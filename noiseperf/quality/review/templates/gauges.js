// Beside the item: the figures with their intervals, the counts, and the team.
function gaugeOf({ title, value, low, high, sign, reviewed }, status) {
  const detail = (words) => element("span", { className: "quiet detail" }, words);
  const asOf = reviewed + 2 < status.reviewed_by_all && detail(` as of ${number(reviewed)} reviewed`);
  const interval = low === high ? [] : [detail(`${document.body.dataset.confidence}% interval: `), `${low.toFixed(1)} to ${high.toFixed(1)}`];
  const [band, needle] = [element("i", {}), element("u", {})];
  Object.assign(band.style, { left: `${low}%`, width: `${high - low}%` });
  needle.style.left = `${value}%`;
  return element(
    "div",
    { className: "gauge" },
    element("h2", {}, element("bdi", {}, title), asOf),
    element("b", {}, value.toFixed(1) + sign),
    element("span", { className: "quiet" }, ...interval),
    element("div", { className: "scale" }, band, needle),
  );
}

function table(heads, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, element("bdi", {}, cell))));
  return element("table", {}, row("th", heads), ...rows.map((cells) => row("td", cells)));
}

function showTeam(team) {
  const agreement = (each) => each.agreement?.toFixed(0) ?? "–";
  if (!LEAD) return $("#team").replaceChildren(team[0].agreement === null ? "" : `Your agreement with the others is ${agreement(team[0])} of 100.`);
  const rows = team.map((each) => [each.reviewer + (each.doubtful ? " ⚠" : ""), number(each.items), number(each.open), agreement(each)]);
  const doubts = team.filter((each) => each.doubtful).map(({ reviewer, trusted }) => {
    const effect = trusted ? "" : ` They are left out unless you start the review again with --trust ${reviewer}.`;
    return element("p", { className: "warning" }, `⚠ The answers of ${reviewer} look unread or random.${effect}`);
  });
  $("#team").replaceChildren(table(["Reviewer", "Done", "Open", "Agreement"], rows), ...doubts);
}

let shownProgress = null; // an unchanged part is left alone, so that its text can be selected

function showProgress(status) {
  if (same(status, shownProgress)) return;
  shownProgress = status;
  const pending = SCORING ? "The figures come after ten items." : status.step === "preparing" ? "The figures come once the model has read the corpus." : "Review a few to see the figures.";
  const gauges = status.gauges.map((gauge) => gaugeOf(gauge, status));
  $("#gauges").replaceChildren(...(gauges.length ? gauges : [element("p", { className: "quiet" }, pending)]));
  $("#gauges").classList.toggle("many", gauges.length > 2);
  if (status.team.length) showTeam(status.team);
  $("#advice").textContent = status.advice ?? "";
  $("#counts span").textContent = `${status.team.length ? "You: " : ""}${number(status.reviewed)} reviewed, ${number(status.corrected)} corrected`;
  Object.assign($("#skipped"), { hidden: !status.unsure.length, textContent: `${status.unsure.length} unsure` });
  $("#finish").disabled = status.reviewed_by_all < 2;
}
