// As in inversion/branches.py: on each branch, the levels whose band holds the score.
function rangesThatFit({ levels, mean, low, high, turns }, score) {
  const fits = (i) =>
    (low[i] <= score && score <= high[i]) || (mean[i] - score) * (mean[i + 1] - score) <= 0;
  return turns.slice(1).flatMap((end, branch) => {
    const found = levels.filter((_, i) => i >= turns[branch] && i <= end && fits(i));
    return found.length ? [`${found[0].toFixed(3)} to ${found.at(-1).toFixed(3)}`] : [];
  });
}

function update() {
  const [box, scoring, hint, table] = ["score", "scoring", "hint", "levels"].map((id) =>
    document.getElementById(id),
  );
  const text = box.value.trim().replace(",", ".");
  const score = /^(\d+\.?\d*|\.\d+) ?%?$/.test(text) ? parseFloat(text) : NaN;
  table.replaceChildren();
  if (!(score <= 100)) {
    hint.textContent = "Type a score from 0 to 100.";
    return;
  }
  hint.textContent =
    (score > 0 && score <= 1 ? `Read as ${score} out of 100; for a fraction, multiply by 100. ` : "") +
    "90% intervals for the level. One score seldom tells which noise it is.";
  for (const curve of curves[scoring.value]) {
    const row = table.insertRow();
    row.insertCell().textContent = curve.title;
    row.insertCell().textContent = rangesThatFit(curve, score).join(", or ") || "no level fits";
  }
}

document.addEventListener("input", update);
update();
