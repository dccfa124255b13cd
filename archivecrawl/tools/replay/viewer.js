// Loads the frame, and keeps the bar and the address in step with the page that it shows.

const frame = document.querySelector("iframe");
const field = document.querySelector("input[name=url]");
const { prefix, capture, ownHost } = frame.dataset;

// The replay's own origin, if this browser can reach it. Not all of them resolve `*.localhost`.
async function ownOrigin() {
  if (!ownHost) return "";
  const origin = `${location.protocol}//${ownHost}`;
  const options = { method: "HEAD", mode: "no-cors", signal: AbortSignal.timeout(10_000) };
  return fetch(`${origin}${prefix}/static/wombat.js`, options).then(() => origin, () => "");
}

// pywb's script in the page sends these. The page's own scripts can too, so they are only text.
addEventListener("message", ({ source, data }) => {
  if (source !== frame.contentWindow || !["load", "replace-url"].includes(data?.wb_type)) return;
  const url = String(data.url);
  const time = String(data.ts).match(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)/);
  if (document.activeElement !== field) field.value = url;
  document.title = `${data.title || url} · ${document.title.split(" · ").pop()}`;
  document.getElementById("captured").textContent =
    time ? `Captured ${time[1]}-${time[2]}-${time[3]} ${time[4]}:${time[5]} UTC` : "";
  const query = new URLSearchParams(location.search);
  query.set("url", url);
  history.replaceState(null, "", `?${query}`);
});

const origin = await ownOrigin();
document.getElementById("sandboxed").hidden = Boolean(origin);
frame.src = origin + capture;
