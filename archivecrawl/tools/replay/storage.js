// Runs first in each replayed page. A browser denies cookies and storage to a sandboxed frame, and
// often to one from another site, and the error would end the page's scripts. This gives them
// cookies and storage in memory, for as long as the page is open. It is no part of the confinement.

(function provide(win) {
  const works = (use) => {
    try {
      return Boolean(use());
    } catch {
      return false;
    }
  };
  const define = (object, name, property) =>
    Object.defineProperty(object, name, { configurable: true, ...property });

  const cookies = new Map();
  define(win.Document.prototype, "cookie", {
    get: () => [...cookies].map((pair) => pair.join("=")).join("; "),
    set(text) {
      const [name, ...value] = String(text).split(";")[0].split("=");
      const isExpired = /;\s*(max-age=[0-]|expires=[^;]* 19\d\d )/i.test(text);
      if (isExpired) cookies.delete(name.trim());
      else cookies.set(name.trim(), value.join("=").trim());
    },
  });

  // pywb's own script wraps these, and keeps the items itself.
  for (const name of ["localStorage", "sessionStorage"]) {
    if (!works(() => win[name])) define(win, name, { value: { setItem() {}, getItem: () => null } });
  }
  if (!works(() => win.caches)) delete win.caches;
  delete win.Navigator.prototype.serviceWorker;

  // A frame that a script makes has no document from pywb, and so does not load this file.
  const frames = win.HTMLIFrameElement.prototype;
  const windowOf = Object.getOwnPropertyDescriptor(frames, "contentWindow").get;
  define(frames, "contentWindow", {
    get() {
      const inner = windowOf.call(this);
      if (works(() => inner.document) && !works(() => inner.localStorage)) provide(inner);
      return inner;
    },
  });
})(window);
