// Adds a search box to the map, and shows as many labels as fit at the present zoom.
const map = document.getElementById("map");
const { x, y, customdata: words, textfont, meta } = map.data[0];
document.title = "Word map";
document.body.style.margin = 0;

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
const widths = words.map(([word], i) => {
  const weight = i < meta.centres ? "bold" : "normal";
  ruler.font = `${weight} ${textfont.size[i]}px "Open Sans", verdana, arial, sans-serif`;
  return ruler.measureText(word.slice(0, 40)).width + textfont.size[i];
});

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
    const reach = 0.55 * textfont.size[i];
    const covers = (b) => left < b.right && right > b.left && Math.abs(top - b.top) < reach + b.reach;
    const isCentre = i < meta.centres;
    if (isInView && (isCentre || !taken.some(covers))) {
      taken.push({ left, right, top, reach });
      text[i] = rank[i] || isCentre ? `<b>${words[i][1]}</b>` : words[i][1];
    }
  }
  const matches = [...words.keys()].filter((i) => rank[i]);
  found.textContent = query ? `${matches.length} of ${words.length} words` : "";
  Plotly.restyle(map, { text: [text], selectedpoints: [query ? matches : null] }, [0]);
}

search.addEventListener("input", relabel);
map.on("plotly_relayout", relabel);
Plotly.Plots.resize(map);
relabel();
