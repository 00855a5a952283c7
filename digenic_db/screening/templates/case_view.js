(() => {
  const view = document.getElementById("case-view");
  const rows = [...view.querySelectorAll("tr[data-genes]")];

  function sortTable(header) {
    const table = header.closest("table");
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    const getKey = (body) => {
      const cell = body.rows[0].cells[header.cellIndex];
      return cell.dataset.key ?? cell.textContent;
    };
    const compareKeys = (a, b) => (isNaN(a - b) ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    table.append(...[...table.tBodies].sort((a, b) => sign * compareKeys(getKey(a), getKey(b))));
    for (const other of header.parentNode.children) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
  }

  function toggleGroup(button) {
    button.ariaExpanded = button.closest("tbody").classList.toggle("expanded");
  }

  // An exact symbol shows that gene alone. Any other text shows the genes that contain it.
  function filterRows(text) {
    const query = text.trim().toUpperCase();
    const getGenes = (row) => row.dataset.genes.toUpperCase().split(" ");
    const isExact = rows.some((row) => getGenes(row).includes(query));
    const matches = new Set(
      rows.filter((row) => getGenes(row).some((gene) => (isExact ? gene === query : gene.includes(query)))),
    );
    view.classList.toggle("searching", Boolean(query));
    for (const row of rows) row.classList.toggle("unmatched", !matches.has(row));
    for (const details of view.querySelectorAll("details:has(tr[data-genes])")) {
      details.open = Boolean(query && details.querySelector("tr[data-genes]:not(.unmatched)"));
    }
    const pairCount = [...matches].filter((row) => row.closest(".pairs, .brief-pairs")).length;
    view.querySelector("#case-search-count").textContent = query && `${pairCount} listed ${pairCount === 1 ? "pair" : "pairs"}`;
  }

  for (const header of view.querySelectorAll(".sortable thead th")) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: header.textContent });
    header.replaceChildren(button);
    header.onclick = () => sortTable(header);
  }
  for (const button of view.querySelectorAll(".partners button")) button.onclick = () => toggleGroup(button);

  // The network draws only the first pairs, so its search box filters the tables too.
  const search = view.querySelector("#case-search");
  search.oninput = () => filterRows(search.value);
  view.querySelector("#network-search")?.addEventListener("input", ({ target }) => {
    const offset = target.getBoundingClientRect().top;
    filterRows((search.value = target.value));
    scrollBy(0, target.getBoundingClientRect().top - offset);
  });
  addEventListener("beforeprint", () => view.querySelectorAll("details.printed").forEach((details) => (details.open = true)));
})();
