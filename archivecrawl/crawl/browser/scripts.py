"""What is run in a page."""

#: Ahead of the page's own scripts. It removes what would reach the network without making a
#: request, and makes a link of what would be another window.
FENCE = """
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"])
  delete globalThis[name];
globalThis.open = (href = "") => {
  document.head?.append(Object.assign(document.createElement("a"), {href}));
  return null;
};
"""

#: Resolves once the page has been drawn, which is when lazy content is asked for.
DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"

#: One screen down, in the page or else in its tallest panel that can. Says whether it moved.
SCROLL = """() => {
  const moves = box => {
    const before = box.scrollTop;
    box.scrollBy({top: box.clientHeight * 0.9, behavior: "instant"});
    return box.scrollTop > before;
  };
  if (document.scrollingElement && moves(document.scrollingElement)) return true;
  return [...document.querySelectorAll("*")]
    .filter(box => box.clientHeight > innerHeight / 3 && box.scrollHeight > box.clientHeight)
    .filter(box => /auto|scroll/.test(getComputedStyle(box).overflowY))
    .sort((a, b) => b.clientHeight - a.clientHeight)
    .some(moves);
}"""

#: The document as it now is, followed by its shadow trees.
MARKUP = """limit => {
  const roots = [document];
  for (const root of roots)
    for (const element of root.querySelectorAll("*"))
      if (element.shadowRoot) roots.push(element.shadowRoot);
  const parts = roots.map(root => root.innerHTML ?? root.documentElement?.outerHTML ?? "");
  return parts.join("").slice(0, limit);
}"""


def as_function(script: str) -> str:
    """The operator's script, made able to `await`."""
    return f"async () => {{\n{script}\n}}"
