// The controls of each column. They give a reading, and show how the entry was read.

class ChoiceField {
  constructor(record, id) {
    Object.assign(this, record, { input: byId(id) });
  }

  read() {
    const { dataset, value } = this.input.selectedOptions[0];
    return dataset.code ? { code: Number(dataset.code), shown: value } : NOT_KNOWN;
  }

  show() {} // a choice shows itself

  clear() {
    this.input.value = "";
  }
}

class NumberField {
  #answered = {}; // a text that drew a question, and the number that the user said it means

  constructor(record, id) {
    Object.assign(this, record, {
      input: byId(id),
      note: byId(`${id}-note`),
      buttons: byId(`${id}-offers`),
      tick: byId(`${id}-blank`),
    });
    for (const end of byId(`${id}-hint`).querySelectorAll("data"))
      end.textContent = written(Number(end.value));
    this.tick?.addEventListener("input", () => (this.input.value = ""));
    this.input.addEventListener("input", () => this.#untick());
  }

  read() {
    if (this.#answered.text !== this.input.value) this.#answered = {};
    if (this.tick?.checked) return blankReading(this);
    return readTyped(this, this.input.value, this.#answered.number);
  }

  show({ shown, rejected, question, offers = [], caution }) {
    const instead = rejected === undefined ? "" : `, not ${written(rejected)}`;
    const echo = this.input.value.trim() && `Read as ${shown}${instead}.`;
    const note = question ?? (caution ? `Confirmed: ${caution}` : echo);
    if (this.note.textContent !== note) this.note.textContent = note; // or it is read aloud again
    this.note.classList.toggle("flag", Boolean(question ?? caution));
    this.input.setAttribute("aria-invalid", Boolean(question));
    this.input.placeholder = this.tick?.checked ? shown : NOT_KNOWN.shown;
    this.buttons.replaceChildren(...offers.map((number) => this.#offer(number)));
  }

  clear() {
    this.input.value = "";
    this.#untick();
  }

  #untick() {
    if (this.tick) this.tick.checked = false;
  }

  #offer(number) {
    const onclick = () => {
      this.#answered = { text: this.input.value, number };
      this.input.focus();
      this.input.dispatchEvent(new Event("input", { bubbles: true }));
    };
    return make("button", { type: "button", onclick }, `Confirm ${written(number)}`);
  }
}
