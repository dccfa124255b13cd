// Makes forms more pleasant. Every one of them works without this.

// Shows one of base.html's dialogs. Gives its form, or null if it was dismissed.
async function ask(id, problem = "") {
  const dialog = document.getElementById("interruptions").content.getElementById(id).cloneNode(true);
  dialog.querySelector(".problem")?.append(problem);
  document.body.appendChild(dialog).showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed));
  dialog.remove();
  return dialog.returnValue ? dialog.querySelector("form") : null;
}

// A form that is sent to a console that has ended, or that has forgotten the session, is lost.
async function canSend() {
  try {
    let problem = "";
    while (!(await fetch("/signed-in", { redirect: "manual" })).ok) {
      const form = await ask("signed-out", problem);
      if (!form) return false;
      const body = new URLSearchParams(new FormData(form));
      const answer = await fetch("/sign-in", { method: "POST", body, redirect: "manual" });
      problem = answer.status === 429 ? "Try again in half a minute." : "That is not this console's token.";
    }
    return true;
  } catch {
    await ask("unreachable");
    return false;
  }
}

let cleared = null;

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post" || form === cleared) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  // The wait also ends this event, during which the form cannot be submitted again.
  await new Promise((done) => setTimeout(done));
  if (form.closest("main") && document.getElementById("interruptions") && !(await canSend())) {
    form.ariaBusy = null;
    return;
  }
  delete form.dataset.edited;
  cleared = form;
  form.requestSubmit(submitter);
  cleared = null;
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// The browser asks before it leaves a page with edits that were not sent.
document.addEventListener("input", ({ target: { form } }) => form && (form.dataset.edited = "yes"));
addEventListener("beforeunload", (event) => {
  if (document.querySelector(".shell form[method=post][data-edited]")) event.preventDefault();
});

// The link that the console prints at its start has the token after the "#".
function signInByLink() {
  const form = document.getElementById("sign-in");
  if (!form || !location.hash) return;
  form.elements.token.value = decodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  form.submit();
}
signInByLink();
addEventListener("hashchange", signInByLink);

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
