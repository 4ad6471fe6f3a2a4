// Commands to copy, which point into the results folder wherever it is now.
"use strict";

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

// A page that is served says nothing of where its folder is on the reader's disk.
const folderNow = () => (location.protocol === "file:" ? decodeURIComponent(location.pathname).replace(/\/[^/]*$/, "") : null);

function relocate(command) {
  for (const [typed, rest] of folderNow() === null ? [] : JSON.parse(command.dataset.paths)) {
    command.textContent = command.textContent.replace(` ${typed}`, () => ` ${quoted(folderNow() + rest)}`);
  }
}

// The clipboard's own interface is missing from pages served over plain HTTP, as CI servers do.
function offerCopy(command) {
  const button = make("button", "Copy", "copy");
  button.onclick = () => {
    getSelection().selectAllChildren(command);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
  };
  button.onblur = () => (button.textContent = "Copy");
  const row = make("div", "", "copyable");
  command.replaceWith(row);
  row.append(command, button);
}
