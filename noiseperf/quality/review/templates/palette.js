// The labels' buttons, with their keys, and the box that narrows them down.
const KEYS = [..."1234567890"];
const plain = (name) => name.toLowerCase().replace(/[\s_-]+/g, " ");

const palette = {
  labels: [],
  choices: null, // in multiple choice, the answer for which each label stands
  onPick: null,

  use(labels, choices) {
    Object.assign(this, { labels, choices });
    // A label that is a digit has that key. Where names such as 12 start with one, digits spell them.
    const spelled = choices ? [] : labels.filter((label) => /^\d/.test(label));
    this.keys = !spelled.length ? KEYS : labels.every((label) => KEYS.includes(label)) ? labels : [];
    $("#palette").classList.toggle("many", labels.length > 2 * KEYS.length);
    $("#search").placeholder = labels.length > KEYS.length ? `Find among ${number(labels.length)} labels, or add one` : "Find or add a label";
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

  // In multiple choice, an answer is named by its key and its words.
  chip(label, words, choices = this.choices) {
    const at = this.labels.indexOf(label);
    const name = choices ? `${at + 1}. ${choices[at]}` : label;
    const chip = element("bdi", { className: "chip" }, words && element("small", {}, element("bdi", {}, words)), name);
    return this.coloured(chip, label);
  },

  // The very name first, then those that start with it, then those that hold it.
  matches(typed) {
    const wanted = plain(typed);
    const rank = (label) => (label === typed ? 0 : plain(label) === wanted ? 1 : plain(label).startsWith(wanted) ? 2 : 3);
    return this.labels.filter((label) => plain(label).includes(wanted)).sort((a, b) => rank(a) - rank(b));
  },

  // Whether a reviewer who types this letter may be starting a label's name, or a word of it.
  startsName(letter) {
    return !$("#search").hidden && this.labels.some((label) => ` ${plain(label)}`.includes(` ${plain(letter)}`));
  },

  // A name that is still in the box is meant. False if it is not clear which label, or for what.
  takeTyped() {
    const typed = $("#search").value.trim();
    if (!typed) return true;
    const found = this.matches(typed);
    if (found.length === 1 || (found.length && plain(found[0]) === plain(typed))) return this.pick(found[0]);
    tell(`“${typed}” is not one label yet. Choose one of the buttons, or empty the box.`);
    return false;
  },

  render(current = this.current, given = this.given) {
    Object.assign(this, { current, given });
    const typed = $("#search").value.trim();
    const found = this.matches(typed);
    const buttons = found.map((label) => {
      const key = this.keys[this.labels.indexOf(label)];
      const button = element(
        "button",
        { onclick: () => this.pick(label), ariaPressed: label === current, className: label === given ? "given" : "" },
        key && element("kbd", {}, key),
        element("bdi", {}, this.choices?.[this.labels.indexOf(label)] ?? label),
      );
      return this.coloured(button, label);
    });
    if (typed && !found.some((label) => plain(label) === plain(typed))) {
      const add = () => confirm(`The corpus has no label “${typed}”. Add it?`) && this.pick(typed);
      buttons.push(element("button", { onclick: add }, `New label: ${typed}`));
    }
    $("#labels").classList.toggle("narrowed", Boolean(typed));
    $("#labels").replaceChildren(...buttons);
    if (!typed) $("#labels [aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  },

  type(letter) {
    $("#search").value += letter;
    $("#search").focus();
    this.render();
  },

  pick(label) {
    this.leaveSearch();
    return this.onPick(label);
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
