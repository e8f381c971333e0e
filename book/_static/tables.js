// Code and prose do not fit side by side on a phone, so there book.css stacks the cells of each row.
// With more than two columns, each cell then needs its column's heading.
document.addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll("table.table:has(code)")) {
    table.classList.add("stacked");
    const headings = [...table.querySelectorAll("th")].map((cell) => cell.textContent.trim());
    for (const cell of headings.length > 2 ? table.querySelectorAll("td + td") : []) {
      if (cell.textContent.trim()) cell.dataset.heading = headings[cell.cellIndex];
    }
  }
});
