"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

async function unpack(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

// A chart is drawn when it nears the window, so that a page with a thousand of them opens at once.
async function startCharts() {
  const [source, content] = await Promise.all([unpack("library"), unpack("figures")]);
  document.head.append(Object.assign(document.createElement("script"), { textContent: source }));
  const { template, figures } = JSON.parse(content);
  const widths = new Map();

  async function draw(box) {
    if (!box.clientWidth || widths.get(box) === box.clientWidth) return;
    widths.set(box, box.clientWidth);
    const { data, layout } = structuredClone(figures[box.dataset.figure]);
    // Plotly turns labels only once they overlap, which is later than they become hard to tell apart.
    if (layout.xaxis?.ticktext?.join(" ").length > box.clientWidth / 9) layout.xaxis.tickangle ??= -45;
    const sized = { ...layout, template, width: box.clientWidth, height: box.clientHeight };
    await Plotly.newPlot(box, data, sized, { displayModeBar: false });
    box.classList.add("drawn");
  }

  const resizes = new ResizeObserver((entries) => entries.forEach((entry) => draw(entry.target)));
  const arrivals = new IntersectionObserver(
    (entries) => entries.forEach((entry) => resizes[entry.isIntersecting ? "observe" : "unobserve"](entry.target)),
    { rootMargin: "800px" },
  );
  all(".chart").forEach((box) => arrivals.observe(box));
  addEventListener("beforeprint", () => all(".chart:not(details:not([open]) *)").forEach(draw));
}

// A long list shows its first rows until it is searched or asked for the rest.
function startList(list) {
  const [body, search, order, more] = [".rows", "input", "select", ".more"].map((part) => list.querySelector(part));
  const rows = [...body.children];
  let most = rows.length > 1.5 * list.dataset.first ? Number(list.dataset.first) : Infinity;

  function show() {
    const wanted = search?.value.trim().toLowerCase() ?? "";
    const matching = [...body.children].filter((row) => row.dataset.words.toLowerCase().includes(wanted));
    const shown = new Set(matching.slice(0, most));
    rows.forEach((row) => (row.hidden = !shown.has(row)));
    more.hidden = matching.length <= most;
    more.textContent = `Show all ${matching.length}`;
    list.querySelector(".nothing").hidden = matching.length > 0;
  }

  function showAll() {
    most = Infinity;
    if (search) search.value = "";
    show();
  }

  search?.addEventListener("input", show);
  order?.addEventListener("change", () => {
    body.append(...[...rows].sort((a, b) => b.dataset[order.value] - a.dataset[order.value]));
    show();
  });
  more.addEventListener("click", () => {
    most = Infinity;
    show();
  });
  list.addEventListener("reveal", showAll);
  show();
}

// Inside a notebook's frame, following "#part" would load the notebook itself.
function follow(event) {
  event.preventDefault();
  const part = document.getElementById(event.currentTarget.getAttribute("href").slice(1));
  if (part.hidden) part.dispatchEvent(new Event("reveal", { bubbles: true }));
  if (part.tagName === "DETAILS") part.open = true;
  part.scrollIntoView();
}

// The clipboard API is closed to a notebook's frame; copying a selection works everywhere.
function copy({ currentTarget: button }) {
  getSelection().selectAllChildren(button.parentElement.querySelector("pre"));
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

all(".list").forEach(startList);
all('a[href^="#"]').forEach((link) => link.addEventListener("click", follow));
all(".copy").forEach((button) => button.addEventListener("click", copy));
startCharts();
