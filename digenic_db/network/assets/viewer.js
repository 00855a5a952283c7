(() => {
  const getElement = (name) => document.getElementById(`network-${name}`);
  const { nodes, edges, directed, minStrength, strengthCounts } = JSON.parse(getElement("data").textContent);
  const getAttribute = (data, name) => Object.fromEntries(data.attributes)[name];
  const maxDegree = Math.max(1, ...nodes.map((node) => getAttribute(node, "degree")));
  const getSize = (node) => 24 + (20 * getAttribute(node.data(), "degree")) / maxDegree;
  const getColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const formatValue = (value) => (typeof value === "number" && value % 1 ? +value.toPrecision(4) : value);
  const instructions = getElement("details").textContent;
  const note = getElement("note").textContent;
  let selection = null;

  const buildStyle = (text = getColor("--text") || "#18222e", background = getColor("--background") || "#ffffff") => [
    {
      selector: "node",
      style: {
        label: "data(gene)",
        width: getSize,
        height: getSize,
        color: text,
        "background-color": "data(color)",
        "border-color": text,
        "border-width": (node) => (getAttribute(node.data(), "seed") ? 2 : 0),
        "font-family": "system-ui, sans-serif",
        "font-size": 11,
        "font-weight": (node) => (getAttribute(node.data(), "hub") ? "bold" : "normal"),
        "text-outline-color": background,
        "text-outline-width": 1.5,
        "text-valign": "center",
      },
    },
    {
      selector: "edge",
      style: {
        width: "mapData(width, 0, 1, 0.8, 2.6)",
        "curve-style": "straight",
        "line-color": "#778899",
        "target-arrow-shape": directed ? "triangle" : "none",
        opacity: 0.35,
      },
    },
    { selector: ".faded", style: { opacity: 0.08 } },
    { selector: "node.matched", style: { "border-width": 3, "border-color": "#cc3311" } },
    { selector: ".filtered", style: { display: "none" } },
  ];

  const cy = (window.cy = cytoscape({
    container: getElement("canvas"),
    elements: [...nodes.map((data) => ({ data, position: { ...data.position } })), ...edges.map((data) => ({ data }))],
    layout: { name: "preset", padding: 30 },
    maxZoom: 2.5,
    minZoom: 0.1,
    style: buildStyle(),
  }));

  const formatEdge = (edge) => `${edge.source().data("gene")} and ${edge.target().data("gene")}`;
  const sortByStrength = (collection) => collection.sort((a, b) => b.data("strength") - a.data("strength"));

  function showDetails(heading, ...tables) {
    const title = Object.assign(document.createElement("p"), { className: "heading", textContent: heading });
    getElement("details").replaceChildren(title);
    for (const rows of tables) {
      const table = getElement("details").appendChild(document.createElement("table"));
      for (const values of rows) {
        const row = table.insertRow();
        for (const value of values) row.insertCell().textContent = formatValue(value);
      }
    }
  }

  function selectElement(element) {
    selection = element;
    cy.elements().toggleClass("faded", Boolean(element));
    for (const list of ["genes", "edges"]) getElement(list).value = element?.id() ?? "";
    if (!element) {
      getElement("details").textContent = instructions;
      return;
    }
    const visibleEdges = element.isNode() ? element.connectedEdges().not(".filtered") : element;
    visibleEdges.union(visibleEdges.connectedNodes()).union(element).removeClass("faded");
    if (element.isEdge()) {
      showDetails(formatEdge(element), element.data("attributes"));
      return;
    }
    const partners = sortByStrength(visibleEdges).map((edge) => [
      edge.connectedNodes().not(element).data("gene") ?? element.data("gene"),
      edge.data("strength"),
    ]);
    showDetails(element.data("gene"), [...element.data("attributes"), ["edges shown", partners.length]], partners);
  }

  // An approved symbol wins over another name of a gene, and that over a partial match.
  function searchGenes() {
    const query = getElement("search").value.trim().toUpperCase();
    const getSymbol = (node) => node.data("gene").toUpperCase();
    const matchers = [
      (node) => getSymbol(node) === query,
      (node) => node.data("names").includes(query),
      (node) => query !== "" && getSymbol(node).includes(query),
    ];
    const matches = matchers.map((matcher) => cy.nodes().filter(matcher)).find((result) => result.length) ?? cy.collection();
    cy.nodes().removeClass("matched");
    matches.addClass("matched");
    selectElement(matches.length === 1 ? matches[0] : null);
    if (matches.length === 1) cy.center(matches);
    else if (query) showDetails(`${matches.length} genes match`, matches.map((node) => [node.data("gene")]));
  }

  // `strengthCounts` covers the edges that were too many to draw, so that the count is the whole network's.
  function applyThreshold(threshold) {
    cy.batch(() => cy.edges().forEach((edge) => void edge.toggleClass("filtered", edge.data("strength") < threshold)));
    const visibleEdges = sortByStrength(cy.edges().not(".filtered"));
    const countEdges = (minimum) => strengthCounts.reduce((sum, [strength, count]) => sum + (strength >= minimum) * count, 0);
    const edgeCount = countEdges(threshold);
    const drawn = edgeCount > visibleEdges.length ? ` (${visibleEdges.length} drawn)` : "";
    getElement("count").textContent = `${nodes.length} genes, ${edgeCount} of ${countEdges(0)} edges${drawn}`;
    getElement("note").textContent = threshold < minStrength ? `This network holds no edges below ${minStrength}. ${note}` : note;
    getElement("edges").replaceChildren(
      ...visibleEdges.map((edge) => new Option(`${formatEdge(edge)}: ${formatValue(edge.data("strength"))}`, edge.id())),
    );
    if (selection) selectElement(selection.hasClass("filtered") ? null : selection);
  }

  const strengths = edges.length ? edges.map((edge) => edge.strength) : [0];
  const maxStrength = Math.max(...strengths);
  // The slider moves in decimal steps, so the value that is shown is exactly the one that is applied.
  const decimals = Math.min(Math.max(4 - Math.ceil(Math.log10(maxStrength || 1)), 0), 100);
  const initialThreshold = minStrength ?? +(Math.floor(Math.min(...strengths) * 10 ** decimals) / 10 ** decimals).toFixed(decimals);
  const slider = Object.assign(getElement("threshold"), { step: 10 ** -decimals, min: initialThreshold, max: maxStrength });
  slider.value = getElement("value").value = initialThreshold;
  slider.oninput = () => applyThreshold((getElement("value").value = +slider.valueAsNumber.toFixed(decimals)));
  getElement("value").oninput = ({ target }) => applyThreshold((slider.value = target.value === "" ? initialThreshold : +target.value));

  const sortedNodes = nodes.toSorted((a, b) => a.gene.localeCompare(b.gene, "en", { numeric: true }));
  getElement("genes").replaceChildren(...sortedNodes.map((node) => new Option(node.gene, node.id)));
  for (const list of ["genes", "edges"]) getElement(list).onchange = ({ target }) => selectElement(cy.$id(target.value));
  getElement("search").oninput = searchGenes;
  getElement("fit").onclick = () => cy.fit(undefined, 30);
  cy.on("tap", ({ target }) => selectElement(target === cy ? null : target));
  cy.on("resize", () => cy.fit(undefined, 30));
  matchMedia("(prefers-color-scheme: dark)").onchange = () => cy.style(buildStyle());
  applyThreshold(initialThreshold);
  if (nodes.length) getElement("print").src = cy.png({ full: true, bg: getColor("--background") || "white", maxWidth: 1400, maxHeight: 1400 });
})();
