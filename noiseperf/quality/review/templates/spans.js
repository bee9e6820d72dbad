// Editing a sentence's entities. Words are chosen first, and then given a type.
// A mark is [start, end, label], and a range [start, end]; ends are exclusive.
const overlap = (a, b) => a[0] < b[1] && b[0] < a[1];
const between = (a, b) => [Math.min(a, b), Math.max(a, b) + 1];
const sameRange = (a, b) => a[0] === b[0] && a[1] === b[1];
const without = (marks, range) => marks.filter((mark) => !overlap(mark, range));
const including = (marks, mark) => [...without(marks, mark), mark].sort((a, b) => a[0] - b[0]);

class SpanEditor {
  constructor(item, onChange) {
    Object.assign(this, { item, marks: item.marks, onChange, tokens: item.tokens, range: null, anchor: 0 });
    this.dir = direction(this.tokens.join(" "));
    setText($("#before"), joined(item.before));
    setText($("#after"), joined(item.after));
    Object.assign($("#item"), {
      dir: this.dir,
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.drag(event),
      onpointerup: () => this.release(),
      onpointercancel: () => this.release(true),
    });
  }

  get length() {
    return joined(this.tokens).length;
  }

  get entity() {
    return this.range && this.marks.find((mark) => sameRange(mark, this.range));
  }

  entityAt(at) {
    return this.marks.find((mark) => overlap(mark, [at, at + 1]));
  }

  // `tapped` is a word that a finger has just chosen. With no Shift key, the next tap extends it.
  choose(range, anchor = range?.[0], tapped = false) {
    Object.assign(this, { range: range?.slice(0, 2), anchor, tapped });
    this.render();
    $("#item .chosen")?.scrollIntoView({ block: "nearest" });
  }

  // The choice follows an entity whose ends have moved, as by undoing.
  use(marks) {
    const touched = this.range && marks.find((mark) => overlap(mark, this.range));
    Object.assign(this, { marks, tapped: false }, touched && { range: touched.slice(0, 2), anchor: touched[0] });
  }

  // Whatever the new mark overlaps gives way.
  put(mark) {
    this.range = mark.slice(0, 2);
    this.onChange(including(this.marks, mark));
  }

  label(name) {
    if (this.range) this.put([...this.range, name]);
    return Boolean(this.range);
  }

  remove() {
    if (this.range) this.onChange(without(this.marks, this.range));
  }

  // An end stops at the sentence's edge and at a neighbour, so that no slip swallows an entity.
  moveEnd(side, step) {
    const entity = this.entity;
    if (!entity) return;
    const mark = entity.with(side, entity[side] + step);
    const blocked = this.marks.some((each) => each !== entity && overlap(each, mark));
    if (!blocked && mark[0] >= 0 && mark[0] < mark[1] && mark[1] <= this.tokens.length) this.put(mark);
  }

  arrow(key, shift) {
    if (key === "ArrowUp" || key === "ArrowDown") return this.jump(key === "ArrowDown");
    const step = (key === "ArrowRight") === (this.dir === "ltr") ? 1 : -1;
    const within = (at) => Math.max(0, Math.min(at, this.tokens.length - 1));
    if (shift && this.entity) return this.moveEnd(1, step);
    if (shift && this.range) {
      const moving = this.anchor === this.range[0] ? this.range[1] - 1 : this.range[0];
      return this.choose(between(this.anchor, within(moving + step)), this.anchor);
    }
    const [start, end] = this.range ?? [this.tokens.length, 0];
    const at = within(step > 0 ? end : start - 1);
    this.choose(this.entityAt(at) ?? [at, at + 1]);
  }

  jump(onward) {
    const start = this.range?.[0];
    const next = onward
      ? (this.marks.find((mark) => mark[0] > start) ?? this.marks[0])
      : (this.marks.findLast((mark) => mark[0] < start) ?? this.marks.at(-1));
    if (next) this.choose(next);
  }

  wordAt(event) {
    const target = document.elementFromPoint(event.clientX, event.clientY)?.closest("#item [data-at]");
    return target ? Number(target.dataset.at) : null;
  }

  press(event) {
    if (event.button) return;
    const from = this.wordAt(event);
    const touch = event.pointerType === "touch";
    const tapsOn = touch && this.tapped && !this.entityAt(from);
    this.gesture = { from, to: from, touch, extending: this.range && (event.shiftKey || tapsOn) };
    $("#item").setPointerCapture(event.pointerId);
  }

  // What the gesture covers, and the entity whose end it holds, if any. An end that is dragged past
  // the middle of the other one was a sweep over the whole name. A neighbour stops it.
  dragged({ from, to, within }) {
    const entity = this.entityAt(from);
    const [first, last] = entity ? [entity[0], entity[1] - 1] : [];
    if (from !== first && from !== last) return [between(from, to)];
    const swept = from === first ? to + within > last + 0.6 : to + within < first + 0.4;
    const [start, end] = between(swept ? from : from === first ? last : first, to);
    const at = this.marks.indexOf(entity);
    return [[Math.max(start, this.marks[at - 1]?.[1] ?? 0), Math.min(end, this.marks[at + 1]?.[0] ?? end)], entity];
  }

  drag(event) {
    if (!this.gesture) return;
    const to = this.wordAt(event);
    if (to === null) return;
    const { left, width } = this.words[to].getBoundingClientRect();
    const across = (event.clientX - left) / width;
    Object.assign(this.gesture, { from: this.gesture.from ?? to, to, within: this.dir === "ltr" ? across : 1 - across });
    if (this.gesture.from !== to) this.highlight(this.dragged(this.gesture)[0]); // nothing is laid out anew under the pointer
  }

  release(cancelled) {
    const { gesture } = this;
    this.gesture = null;
    if (!gesture || cancelled) return this.highlight(this.entity ? null : this.range);
    const { from, to } = gesture;
    if (from === null) return this.choose(null);
    if (from !== to) {
      const [range, entity] = this.dragged(gesture);
      return entity ? this.put([...range, entity[2]]) : this.choose(range);
    }
    if (gesture.extending) return this.choose(between(this.anchor, to), this.anchor);
    const entity = this.entityAt(to);
    this.choose(entity ?? [to, to + 1], undefined, gesture.touch && !entity);
  }

  highlight(range) {
    this.words.forEach((word, at) => word.classList.toggle("chosen", Boolean(range) && overlap(range, [at, at + 1])));
  }

  wordsOf(mark) {
    return joined(this.tokens.slice(mark[0], mark[1]));
  }

  chips(marks) {
    return marks.length ? marks.map((mark) => palette.chip(mark[2], this.wordsOf(mark))) : [element("span", { className: "chip none" }, "no entity")];
  }

  // The model's edits that are still to be made: how each looks, and what it does to the marks.
  suggestions() {
    const { suggestion, given } = this.item;
    const among = (marks, mark) => marks.some((each) => same(each, mark));
    const added = suggestion.filter((mark) => !among(given, mark) && !among(this.marks, mark));
    const dropped = given.filter((mark) => among(this.marks, mark) && !suggestion.some((each) => overlap(each, mark)));
    return [
      ...added.map((mark) => ({ look: this.chips([mark]), make: (marks) => including(marks, mark) })),
      ...dropped.map((mark) => ({ look: ["Remove", element("bdi", {}, `“${this.wordsOf(mark)}”`)], make: (marks) => without(marks, mark) })),
    ];
  }

  render() {
    const { tokens, entity } = this;
    const at = (target, place) => Object.assign(target.dataset, { at: place }) && target;
    const sentence = new DocumentFragment();
    let holder = sentence;
    this.words = tokens.map((token, place) => {
      const mark = this.entityAt(place);
      const word = at(element("span", { className: "word" }, token), place);
      word.classList.toggle("joined", UNSPACED.test(token));
      word.classList.toggle("edge", mark?.[0] === place || mark?.[1] === place + 1);
      holder.append(gapBefore(tokens, place));
      if (mark?.[0] === place) {
        const shell = element("mark", { className: mark === entity ? "entity chosen" : "entity" });
        holder = sentence.appendChild(at(palette.coloured(shell, mark[2]), place));
      }
      holder.append(word);
      if (mark?.[1] === place + 1) {
        holder.append(at(element("bdi", { className: "type" }, mark[2]), place));
        holder = sentence;
      }
      return word;
    });
    $("#item").replaceChildren(sentence);
    this.highlight(entity ? null : this.range);
    palette.render(entity?.[2] ?? null, null);
    $("#ends").hidden = !entity;
    $("#hint").textContent = entity ? "" : this.hint();
  }

  hint() {
    const touch = matchMedia("(hover: none)").matches;
    if (this.tapped) return "Now give it a type, or tap its last word.";
    if (this.range && !touch && this.range[1] - this.range[0] === 1) return "Now give it a type, or choose more words with Shift.";
    if (this.range) return "Now choose a type.";
    return touch ? "Tap a word or an entity to change it." : "To change something, click or drag over it, or use the arrow keys.";
  }
}
