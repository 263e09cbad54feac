// Filters and Copy buttons. The page is complete without them.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const nav = document.querySelector("nav"), banner = document.getElementById("filtered");
const search = nav.querySelector("input"), picker = nav.querySelector("select");
const buttons = all("button", nav);
const operators = all(".operator"), cases = all(".case"), clusters = all(".cluster");
const clusterNames = new Map(all("option").map(option => [option.value, option.text]));
const targetOf = link => document.getElementById(link.hash.slice(1));

// An operator and its findings are shown together, so each knows the others.
const items = new Map([...operators, ...cases, ...clusters].map(element => {
  const {cluster, state} = element.dataset;
  const label = element.closest("article")?.querySelector(".label").textContent ?? "";
  const text = `${element.textContent} ${label} ${clusterNames.get(cluster) ?? ""}`.toLowerCase();
  return [element, {cluster, state, text, related: []}];
}));
for (const operator of operators) {
  for (const id of operator.dataset.findings.split(" ").filter(Boolean)) {
    const finding = document.getElementById(id).closest(".case");
    items.get(operator).related.push(finding);
    items.get(finding).related.push(operator);
  }
}

function chosen() {
  const states = buttons.filter(each => each.getAttribute("aria-pressed") === "true").map(each => each.value);
  return {text: search.value, cluster: picker?.value ?? "", states};
}

function choose({text = "", cluster = "", states = []}) {
  search.value = text;
  if (picker) picker.value = cluster;
  for (const button of buttons) button.setAttribute("aria-pressed", states.includes(button.value));
  filter();
}

function matching({text, cluster, states}) {
  const words = text.toLowerCase().split(/[\s/]+/), shown = new Set();
  // A cluster's whole name means that cluster: prod-1 is not prod-10.
  cluster ||= [...clusterNames].find(([id, name]) => id && text.split(/\s+/).includes(name))?.[0];
  for (const [element, item] of items) {
    const judged = element.matches(".case") && item.related.length ? item.related : [element];
    const isInState = !states.length || judged.some(each => states.includes(each.dataset.state));
    const isInCluster = !cluster || item.cluster === cluster;
    if (isInState && isInCluster && words.every(word => item.text.includes(word))) shown.add(element);
  }
  for (const element of shown) items.get(element).related.forEach(each => shown.add(each));
  const inView = new Set([...shown].map(element => element.dataset.cluster));
  for (const row of clusters) if (inView.has(row.dataset.cluster)) shown.add(row);
  return shown;
}

function filter() {
  const choice = chosen(), shown = matching(choice);
  for (const element of items.keys()) element.hidden = !shown.has(element);
  for (const row of clusters) document.getElementById(row.dataset.cluster).hidden = row.hidden;
  for (const link of all(".spreads a")) link.hidden = targetOf(link).hidden;
  for (const row of all(".spreads tbody tr")) row.hidden = !row.querySelector("a:not([hidden])");
  for (const table of all(".table")) table.hidden = !table.querySelector("tbody tr:not([hidden])");
  for (const article of all("article")) {
    const left = all(".case:not([hidden])", article);
    article.hidden = !left.length;
    if (left.length && !left.some(each => each.open)) left[0].open = true;
  }
  describe(choice);
  history.replaceState(choice, "");  // for Back and Reload
}

function describe({text, cluster, states}) {
  const terms = [text.trim() && `“${text.trim()}”`, states.join(" or "), cluster && `cluster ${clusterNames.get(cluster)}`];
  const share = list => `${list.filter(each => !each.hidden).length} of ${list.length}`;
  banner.hidden = !terms.some(Boolean);
  banner.firstChild.textContent = `Filtered by ${terms.filter(Boolean).join(", ")}: ` +
    `showing ${share(operators)} operators and ${share(all("article"))} findings.`;
}

function arrive() {
  filter();
  const target = targetOf(location);
  target?.closest("details")?.setAttribute("open", "");
  if (!target?.closest("[hidden]")) return;
  choose({});
  target.scrollIntoView();
}

function addCopyButton(listing) {
  const box = Object.assign(document.createElement("div"), {className: "command"});
  const button = Object.assign(document.createElement("button"), {className: "copy", textContent: "Copy", ariaLive: "polite"});
  listing.replaceWith(box);
  box.append(listing, button);
  button.onblur = () => { button.textContent = "Copy"; };
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(listing.textContent);
      button.textContent = "Copied";
    } catch {  // a page that is served over plain HTTP has no clipboard
      getSelection().selectAllChildren(listing);
      button.textContent = "Press Ctrl+C";
    }
  };
}

all("pre").forEach(addCopyButton);
for (const button of buttons) {
  button.onclick = () => {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    filter();
  };
}
nav.oninput = filter;
nav.hidden = !items.size;
banner.querySelector("button").onclick = () => { choose({}); search.focus(); };
// Back restores the filter of that step, but a link that is followed must show its target.
addEventListener("pageshow", () => choose(history.state ?? {}));
addEventListener("popstate", () => history.state ? choose(history.state) : arrive());
