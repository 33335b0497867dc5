const table = document.getElementById("reports");
const reports = [...table.tBodies];
const headers = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true });

function filter() {
  const words = document.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const groups = [...document.querySelectorAll("#filters :checked")].map((box) => box.value);
  for (const report of reports) {
    const text = report.rows[0].textContent.toLowerCase();
    report.hidden = !groups.includes(report.dataset.group) || !words.every((word) => text.includes(word));
  }
  document.getElementById("shown").textContent = reports.filter((report) => !report.hidden).length;
}

function sort(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  headers.forEach((other) => other.removeAttribute("aria-sort"));
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const key = (report) => report.rows[0].cells[header.cellIndex].textContent;
  reports.sort((a, b) => sign * collator.compare(key(a), key(b)));
  table.append(...reports);
}

document.getElementById("filters").addEventListener("input", filter);
// After Back a browser fills the fields in again, with no event, and some do so just after this one.
addEventListener("pageshow", () => setTimeout(filter));
headers.forEach((header) => header.addEventListener("click", () => sort(header)));
