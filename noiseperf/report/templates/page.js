// Phones draw no scroll bars, so say when there is more to the side.
for (const box of document.querySelectorAll(".scroll")) {
  const hint = document.createElement("p");
  Object.assign(hint, { className: "quiet more", textContent: "Scroll sideways for the rest →" });
  hint.hidden = true;
  box.before(hint);
  const check = () => (hint.hidden = box.scrollWidth <= box.clientWidth + 1);
  for (const event of ["load", "resize"]) addEventListener(event, check);
}

addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});
