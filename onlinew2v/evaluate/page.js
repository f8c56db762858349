// Adds a search box to the map, and shows as many labels as fit at the present zoom.
const map = document.getElementById("map");
const { x, y, customdata: words } = map.data[0];
document.title = "Word map";

const bar = document.createElement("div");
bar.style = "position:fixed;top:12px;left:12px;z-index:1;font:15px sans-serif";
const search = Object.assign(document.createElement("input"), {
  id: "search",
  type: "search",
  placeholder: "Search words",
  ariaLabel: "Search words",
  style: "font:inherit;padding:4px 8px;margin-right:10px",
});
const found = Object.assign(document.createElement("span"), { id: "found", role: "status" });
bar.append(search, found);
document.body.append(bar);

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = '13px "Open Sans", verdana, arial, sans-serif';
const widths = words.map(([word]) => ruler.measureText(word.slice(0, 40)).width + 12);

function relabel() {
  const query = search.value.trim().toLowerCase();
  const rank = words.map(([word]) => {
    const lower = word.toLowerCase();
    return !query || !lower.includes(query) ? 0 : lower === query ? 2 : 1;
  });
  const { xaxis, yaxis } = map._fullLayout;
  const text = words.map(() => " "); // Plotly is slow to bring back a label that was empty.
  const taken = [];
  for (const i of [...words.keys()].sort((a, b) => rank[b] - rank[a] || a - b)) {
    const left = xaxis.l2p(x[i]), top = yaxis.l2p(y[i]), right = left + widths[i];
    const isInView = left >= 0 && top >= 0 && left <= map.clientWidth && top <= map.clientHeight;
    if (isInView && !taken.some((b) => left < b.right && right > b.left && Math.abs(top - b.top) < 15)) {
      taken.push({ left, right, top });
      text[i] = rank[i] ? `<b>${words[i][1]}</b>` : words[i][1];
    }
  }
  const matches = [...words.keys()].filter((i) => rank[i]);
  found.textContent = query ? `${matches.length} of ${words.length} words` : "";
  Plotly.restyle(map, { text: [text], selectedpoints: [query ? matches : null] });
}

search.addEventListener("input", relabel);
map.on("plotly_relayout", relabel);
relabel();
