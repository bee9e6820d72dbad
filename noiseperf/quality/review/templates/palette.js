// The labels' buttons, with their keys, and the box that narrows them down.
const KEYS = [..."1234567890"];

const palette = {
  labels: [],
  names: new Map(), // in multiple choice, the answer for which each label stands
  onPick: null,

  use(labels, choices) {
    this.labels = labels;
    this.names = new Map(labels.map((label, at) => [label, choices?.[at] ?? label]));
    const digits = !choices && labels.every((label) => KEYS.includes(label));
    this.keys = digits ? labels : KEYS; // a label that is a digit has that key
    $("#palette").classList.toggle("many", labels.length > 2 * KEYS.length);
  },

  add(label) {
    if (!this.labels.includes(label)) this.use([...this.labels, label]);
  },

  byKey(key) {
    return this.labels[this.keys.indexOf(key)];
  },

  coloured(target, label) {
    target.style.setProperty("--hue", 250 + 137.5 * this.labels.indexOf(label));
    return target;
  },

  chip(label, words) {
    const name = this.names.get(label) ?? label;
    const chip = element("bdi", { className: "chip" }, words && element("small", {}, element("bdi", {}, words)), name);
    return this.coloured(chip, label);
  },

  // The very name first, then those that start with it, then those that hold it.
  matches(typed) {
    const wanted = typed.toLowerCase();
    const rank = (label) => (label === wanted ? 0 : label.startsWith(wanted) ? 1 : 2);
    const found = this.labels.filter((label) => label.toLowerCase().includes(wanted));
    return found.sort((a, b) => rank(a.toLowerCase()) - rank(b.toLowerCase()));
  },

  render(current = this.current, given = this.given) {
    Object.assign(this, { current, given });
    const typed = $("#search").value.trim();
    const found = this.matches(typed);
    const buttons = found.map((label) => {
      const key = this.keys[this.labels.indexOf(label)];
      const button = element(
        "button",
        { onclick: () => this.pick(label), ariaPressed: label === current },
        key && element("kbd", {}, key),
        element("bdi", {}, this.names.get(label)),
        label === given && label !== current && element("small", {}, "given"),
      );
      return this.coloured(button, label);
    });
    if (typed && found[0]?.toLowerCase() !== typed.toLowerCase()) {
      const add = () => confirm(`The corpus has no label “${typed}”. Add it?`) && this.pick(typed);
      buttons.push(element("button", { onclick: add }, `New label: ${typed}`));
    }
    $("#labels").classList.toggle("narrowed", Boolean(typed));
    $("#labels").replaceChildren(...buttons);
    if (!typed) $("#labels [aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  },

  pick(label) {
    this.leaveSearch();
    this.onPick(label);
  },

  leaveSearch() {
    $("#search").value = "";
    $("#card").focus({ preventScroll: true });
    this.render();
  },
};

$("#search").oninput = () => palette.render();
$("#search").onkeydown = (event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  event.stopPropagation();
  event.preventDefault();
  if (event.key === "Enter" && $("#search").value.trim()) $("#labels button").click();
  else palette.leaveSearch();
};
