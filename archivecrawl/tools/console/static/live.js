// Keeps the parts of a page that are marked `data-live` up to date, from the address in the
// body's `data-refresh`. Parts are patched and not replaced, so that focus and selection stay.

const address = document.body.dataset.refresh;
const offline = document.getElementById("offline");

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) {
    old.replaceWith(fresh);
  } else if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old instanceof HTMLFormElement && old.action !== fresh.action) {
    // A button that has the focus must not turn into one that does something else.
    if (!old.ariaBusy) old.replaceWith(fresh);
  } else if (!old.ariaBusy) {
    for (const { name } of [...old.attributes]) {
      if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    patchChildren(old, fresh);
  }
}

function patchChildren(old, fresh) {
  const olds = [...old.childNodes];
  const freshes = [...fresh.childNodes];
  freshes.forEach((child, index) => (olds[index] ? patch(olds[index], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

function show(page) {
  // A page that is about one run, and marked `data-reloads`, is made anew when the job moves on.
  const { moment, reloads } = document.body.dataset;
  const hasMovedOn = page.body.dataset.moment && page.body.dataset.moment !== moment;
  if (reloads !== undefined && hasMovedOn && !document.querySelector("[data-edited], [aria-busy]")) {
    location.reload();
  }
  const focused = document.activeElement;
  const row = focused.closest("[data-live] [id]")?.id;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    // Rows that change places under the pointer would take a click that was meant for another.
    if (fresh && !part.querySelector("tr :is(a, button):hover")) patchChildren(part, fresh);
  }
  if (row && !focused.isConnected) {
    document.getElementById(row)?.querySelector(focused.localName)?.focus({ preventScroll: true });
  }
}

async function refresh() {
  const began = performance.now();
  if (!document.hidden) {
    try {
      const response = await fetch(address, { headers: { "X-Refresh": "yes" } });
      show(new DOMParser().parseFromString(await response.text(), "text/html"));
      offline.hidden = response.ok && !response.redirected;
    } catch {
      offline.hidden = false;
    }
  }
  // A page that is slow to make is asked for less often.
  setTimeout(refresh, Math.max(1000, 4 * (performance.now() - began)));
}

if (address) setTimeout(refresh, 1000);
