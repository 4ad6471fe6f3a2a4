// The list of tests, the dialog that opens one, and the links that lead there.
"use strict";

const HEADINGS = {
  Requirements: ["Requirement", "Verdict", "Margin", "Why"], Actions: ["Began", "Action", "Draws"],
  Draws: ["Draw", "Value"], Bins: ["Point", "Bins"], Error: ["Kind", "Message"],
  Scripts: ["Script", "Verdict", "Stopped at", "Why"], Notes: ["Note"],
};
const TONES = { passed: "good", failed: "bad", failure: "bad", error: "bad", inconclusive: "warn" };
const TEST_HASH = "#test=";

const linkTo = (name) => Object.assign(make("a", name), { href: TEST_HASH + encodeURIComponent(name) });

function within(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function listTests(section, { tests, marks }) {
  const [search, only, more] = ["[type=search]", "select", "button"].map((part) => section.querySelector(part));
  const row = ([name, status, seconds, verdicts]) => {
    const cells = [...verdicts].map((letter) => Object.assign(make("td", marks[letter].sign, marks[letter].tone), { title: marks[letter].title }));
    return within("tr", within("td", linkTo(name)), make("td", status, TONES[status]), make("td", seconds.toFixed(1), "number"), ...cells);
  };
  let limit = 25;
  const show = () => {
    const matches = ([name, status]) => name.toLowerCase().includes(search.value.toLowerCase()) && status.startsWith(only.value);
    const wanted = printing() ? tests : tests.filter(matches);
    const shown = printing() ? wanted : wanted.slice(0, limit);
    section.querySelector("tbody").replaceChildren(...shown.map(row));
    section.querySelector("output").value = `${shown.length} of ${wanted.length} shown`;
    more.hidden = wanted.length <= limit;
  };
  search.oninput = only.onchange = show;
  whenRestored(show);
  more.onclick = () => { limit *= 4; show(); };
  inEachLook(show);
}

// Any section may name a test in its plain text, so the names are found here and not in each.
function linkMentions({ tests }) {
  const names = new Set(tests.map(([name]) => name));
  const prose = "a, script, code, svg, select, h1, h2, th, .facts, .source, .command, .text, .evidence, #tests, #coverage, #assumptions";
  const skip = (node) => (node.matches?.(prose) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT);
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT, skip);
  const texts = [];
  while (walker.nextNode()) if (walker.currentNode instanceof Text) texts.push(walker.currentNode);
  for (const text of texts) {
    const pieces = names.has(text.data.trim()) ? [text.data.trim()] : text.data.split(/(\.?(?:[\s,;:()]+|$))/);
    if (pieces.some((piece) => names.has(piece))) text.replaceWith(...pieces.map((piece) => (names.has(piece) ? linkTo(piece) : piece)));
  }
}

async function unpack(dossiers) {
  const bytes = Uint8Array.from(atob(dossiers), (letter) => letter.charCodeAt(0));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  return new Map(text.split("\n").filter(Boolean).map((line) => JSON.parse(line)).map((dossier) => [dossier.name, dossier]));
}

function tableOf([title, rows]) {
  const cell = (text, column) => make("td", text, { Verdict: TONES[text], Margin: "number" }[HEADINGS[title][column]]);
  const head = within("thead", within("tr", ...HEADINGS[title].map((heading) => make("th", heading, heading === "Margin" ? "number" : ""))));
  const table = within("table", head, within("tbody", ...rows.map((row) => within("tr", ...row.map(cell)))));
  table.className = "list";
  return [make("h3", title), table];
}

function openTests(dialog, { tests, dossiers, folder }) {
  let unpacked;
  const show = async () => {
    const wanted = location.hash.startsWith(TEST_HASH) && new URLSearchParams(location.hash.slice(1)).get("test");
    const [name, status, , , replayable] = tests.find(([name]) => name === wanted) ?? [];
    if (name === undefined) return dialog.close();
    const { tables, command: given } = (await (unpacked ??= unpack(dossiers))).get(name) ?? {};
    const folds = all("details[data-test]").filter((fold) => fold.dataset.test === name);
    const links = folds.map(({ id, dataset }) => within("p", Object.assign(make("a", dataset.shows), { href: `#${id}` })));
    const typed = replayable ? `cdv-bench replay ${quoted(folderNow() ?? folder)} --test=${quoted(name)}` : given;
    const command = make("pre", typed, "command");
    const lacking = make("p", "The page has no room for this test's details. summary.json has its verdicts and bins.", "soft");
    dialog.querySelector("h2").replaceChildren(`${name} `, make("span", status, `badge ${TONES[status]}`));
    dialog.querySelector("div").replaceChildren(...links, ...(typed ? [command] : []), ...(tables ? Object.entries(tables).flatMap(tableOf) : [lacking]));
    if (typed) offerCopy(command);
    if (!dialog.open) dialog.showModal();
  };
  // Without its address, the same link opens the test again.
  dialog.onclose = () => !dialog.open && location.hash.startsWith(TEST_HASH) && history.replaceState(null, "", "#");
  addEventListener("hashchange", show);
  show();
}
