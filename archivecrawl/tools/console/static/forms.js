// Makes forms more pleasant. Every one of them works without this.

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy) event.preventDefault();
  if (form.method === "post") form.ariaBusy = "true";
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// The link that the console prints at its start has the token after the "#".
const signIn = document.getElementById("sign-in");
if (signIn && location.hash) {
  signIn.elements.token.value = decodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  signIn.submit();
}

function selectLine(area, number) {
  const lines = area.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
  area.scrollTop = (number - 4) * parseFloat(getComputedStyle(area).lineHeight);
}

// Numbers an editor's lines, and ties each mistake to the line that it names.
for (const editor of document.querySelectorAll(".editor")) {
  const [gutter, area] = editor.children;
  const wrong = [];
  for (const item of editor.parentElement.querySelectorAll(".mistakes li")) {
    const number = Number(item.textContent.match(/\bline (\d+)/)?.[1]);
    if (!number) continue;
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...item.childNodes);
    button.addEventListener("click", () => selectLine(area, number));
    item.append(button);
    wrong.push(number);
  }
  const number = () => {
    const count = area.value.split("\n").length;
    for (let line = gutter.childElementCount + 1; line <= count; line++) {
      const mark = gutter.appendChild(document.createElement("div"));
      mark.textContent = line;
      mark.classList.toggle("wrong", wrong.includes(line));
    }
    for (let line = gutter.childElementCount; line > count; line--) gutter.lastChild.remove();
  };
  number();
  area.addEventListener("input", number);
  area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
  if (wrong.length) selectLine(area, wrong[0]);
}
