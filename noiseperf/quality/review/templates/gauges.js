// Progress, and the noise with its interval.
function showGauge(gauge, limits) {
  const [figure, words, scale] = [...gauge.children].slice(1);
  const [band, needle] = scale.children;
  const { noise, low, high } = limits ?? { low: 0, high: 100 };
  const level = element("span", { className: "detail" }, `${document.body.dataset.confidence}% interval: `);
  figure.textContent = limits ? noise.toFixed(1) + (TAGGING ? "" : "%") : "?";
  words.replaceChildren(...(!limits ? ["Review a few to see it."] : low === high ? [] : [level, `${low.toFixed(1)} to ${high.toFixed(1)}`]));
  Object.assign(band.style, { left: `${low}%`, width: `${high - low}%` });
  needle.style.left = `${noise ?? 0}%`;
  needle.hidden = !limits;
}

function showProgress(status) {
  Object.assign($("#progress"), { max: status.round_size, value: Math.max(status.round_size - status.open, 0) });
  showGauge($("#noise"), status.noise);
  $("#left").hidden = !status.left;
  if (status.left) {
    showGauge($("#left"), status.left);
    $("#left h2 span").textContent = status.ending ? "" : ` as of ${number(status.left.reviewed)} reviewed`;
  }
  $("#advice").textContent = status.advice ?? "";
  $("#counts span").textContent = `${number(status.reviewed)} reviewed, ${number(status.corrected)} corrected`;
  Object.assign($("#skipped"), { hidden: !status.unsure.length, textContent: `${status.unsure.length} unsure` });
  $("#finish").disabled = status.reviewed < 2;
}
