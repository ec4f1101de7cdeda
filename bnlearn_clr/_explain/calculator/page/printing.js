// The printed page: the case as it was read, the date, and type that lets it all fit.

const PAGE_PIXELS = (240 * 96) / 25.4; // what Letter leaves, with some to spare
const PRINT_POINTS = [10, 9, 8, 7, 6, 5, 4];

function showCase(readings) {
  const unknown = readings.filter(({ code }) => code === UNKNOWN);
  const lines = readings
    .filter(({ code }) => code !== UNKNOWN)
    .map(({ field, shown, question, caution }) =>
      make(
        "div",
        { className: question || caution ? "flag" : "" },
        make("dt", {}, field.label),
        make("dd", {}, shown ?? field.input.value),
      ),
    );
  byId("case").replaceChildren(...lines);
  byId("unknown").textContent = unknown.length ? `Not known yet: ${named(unknown)}.` : "";
  showDate();
}

/** Local time, with the year first, which no locale misreads. */
function showDate() {
  const local = new Date(Date.now() - 60_000 * new Date().getTimezoneOffset());
  byId("date").textContent = local.toISOString().slice(0, 16).replace("T", " ");
}

/** A script cannot measure the paper, so its style is tried on the screen, between two frames. */
function fitOnePage() {
  const [screenStyle, printStyle, top] = [byId("screen-style"), byId("print-style"), scrollY];
  [screenStyle.media, printStyle.media] = ["not all", "all"];
  document.body.style.width = "180mm";
  for (const points of PRINT_POINTS) {
    document.documentElement.style.setProperty("--print-size", `${points}pt`);
    if (document.body.offsetHeight <= PAGE_PIXELS) break;
  }
  document.body.style.width = "";
  [screenStyle.media, printStyle.media] = ["screen", "print"];
  scrollTo(0, top);
}

addEventListener("beforeprint", showDate);
addEventListener("beforeprint", fitOnePage);
byId("print").addEventListener("click", () => print());
