// Choosing a text's label. Its one mark is [0, 1, label]; a text that was given no label has none.
class TextEditor {
  constructor(item, onChange) {
    Object.assign(this, { item, marks: item.marks, onChange, length: item.text.length });
    setText($("#item"), item.text);
    const field = ([name, text]) => [element("small", { className: "field" }, name), element("span", { className: "field", dir: direction(text) }, text)];
    if (item.fields) $("#item").replaceChildren(...item.fields.filter(([, text]) => text.trim()).flatMap(field));
  }

  use(marks) {
    this.marks = marks;
  }

  label(name) {
    this.onChange([[0, 1, name]]);
    return true;
  }

  arrow(key) {
    if (key === "ArrowUp" || key === "ArrowDown") return $("#card").scrollBy(0, key === "ArrowUp" ? -80 : 80);
    const at = palette.labels.indexOf(this.marks[0]?.[2]) + (key === "ArrowRight" ? 1 : -1);
    this.label(palette.labels.at(at % palette.labels.length));
  }

  chips(marks) {
    return [marks.length ? palette.chip(marks[0][2]) : element("span", { className: "chip none" }, "no label yet")];
  }

  suggestions() {
    const { suggestion, given } = this.item;
    const known = same(suggestion, given) || same(suggestion, this.marks);
    return known ? [] : [{ look: this.chips(suggestion), make: () => suggestion }];
  }

  render() {
    const [label, given] = [this.marks[0]?.[2] ?? null, this.item.given[0]?.[2] ?? null];
    palette.render(label, given);
    const was = element("span", { className: "quiet" }, " in place of ", element("bdi", {}, given));
    $("#before").replaceChildren(...this.chips(this.marks), label === given || given === null ? "" : was);
  }
}
