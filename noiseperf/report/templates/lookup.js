// As in inversion/levels.py: on each branch, the levels whose band holds the score.
function rangesThatFit({ levels, mean, low, high, turns }, score) {
  const fits = (i) =>
    (low[i] <= score && score <= high[i]) || (mean[i] - score) * (mean[i + 1] - score) <= 0;
  return turns.slice(1).flatMap((end, branch) => {
    const found = levels.filter((_, i) => i >= turns[branch] && i <= end && fits(i));
    return found.length ? [`${found[0].toFixed(3)} to ${found.at(-1).toFixed(3)}`] : [];
  });
}

// As estimate-noise reads --f1: 61, 61% and 0.61 are one score.
function readScore(typed) {
  const text = typed.trim().replace(",", ".");
  const number = /^(\d+\.?\d*|\.\d+) ?%?$/.test(text) ? parseFloat(text) : NaN;
  if (!(number <= 100)) return { said: "Type a score from 0 to 100, or a fraction such as 0.61." };
  if (text.endsWith("%") || number === 0 || number > 1) return { score: number, said: "" };
  if (number === 1) return { said: "1 is ambiguous; write 100 for a perfect score, or 1%." };
  const score = Number((100 * number).toFixed(10));
  return { score, said: `Read as a fraction: ${score}. ` };
}

function update() {
  const [box, scoring, hint, table] = ["score", "scoring", "hint", "levels"].map((id) =>
    document.getElementById(id),
  );
  const { score, said } = readScore(box.value);
  table.replaceChildren();
  hint.textContent = said;
  if (score === undefined) return;
  hint.textContent += "90% intervals for the level. One score seldom tells which noise it is.";
  for (const curve of curves[scoring.value]) {
    const row = table.insertRow();
    row.insertCell().textContent = curve.title;
    row.insertCell().textContent = rangesThatFit(curve, score).join(", or ") || "no level fits";
  }
}

document.addEventListener("input", update);
update();
