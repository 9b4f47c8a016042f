// Runs before the page's own scripts, in each document of a page that has steps.
(() => {
  const KEY = Symbol.for("scraper");
  const LONGEST_TIMER_MS = 2500;
  // A longer chain of timers, each set by the one before, is a clock or a poll.
  const LONGEST_CHAIN = 2;
  const { setTimeout, clearTimeout, clearInterval, requestAnimationFrame, fetch } = window;
  const own = { timers: new Set(), changes: 0, files: [], isDriven: false };
  let state = own;
  try {
    state = top[KEY] ?? own;
  } catch {}
  if (state === own) Object.defineProperty(window, KEY, { value: own });

  // A short timer may be about to load something, as when a search waits for a pause in typing.
  const pending = new Map();
  const forget = (id) => {
    state.timers.delete(pending.get(id));
    pending.delete(id);
  };
  let chain = 0;
  window.setTimeout = (callback, delay, ...rest) => {
    if (typeof callback !== "function") return setTimeout(callback, delay, ...rest);
    const length = chain + 1;
    const id = setTimeout(() => {
      forget(id);
      chain = length;
      try {
        callback.apply(window, rest);
      } finally {
        chain = 0;
      }
    }, delay);
    if (length <= LONGEST_CHAIN && !(delay > LONGEST_TIMER_MS)) {
      pending.set(id, {});
      state.timers.add(pending.get(id));
    }
    return id;
  };
  window.clearTimeout = (id) => (forget(id), clearTimeout(id));
  window.clearInterval = (id) => (forget(id), clearInterval(id));
  addEventListener("pagehide", () => [...pending.keys()].forEach(forget));

  const addsElement = (change) => [...change.addedNodes].some((it) => it.nodeType === 1);
  new MutationObserver((changes) => (state.changes += changes.some(addsElement))).observe(
    document,
    { childList: true, subtree: true },
  );

  // Observers of scrolling and visibility are told after a frame is drawn.
  const frame = () =>
    new Promise((resolve) => (requestAnimationFrame(resolve), setTimeout(resolve, 1000)));
  own.activity = async () => {
    own.isDriven = true;
    await frame();
    await frame();
    return [own.timers.size > 0, `${performance.timeOrigin} ${own.changes}`, document.readyState];
  };

  // There is only one tab, so what would open another goes on in this one.
  const stayInTab = (element) => {
    if (element?.getAttribute("target") === "_blank") element.setAttribute("target", "_top");
  };
  const linkOf = (event) => event.composedPath().find((it) => it.localName === "a");
  addEventListener("click", (event) => stayInTab(linkOf(event)), true);
  addEventListener("submit", (event) => stayInTab(event.target), true);
  window.open = (address) => {
    const url = address && new URL(address, document.baseURI);
    if (state.isDriven && url?.origin === origin && navigator.userActivation.isActive) {
      top.location.href = url;
    }
    return null;
  };

  // Chromium would fetch a download by itself. As a navigation it goes through our client.
  const inBase64 = (blob) =>
    new Promise((resolve) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result.split(",").pop());
      reader.readAsDataURL(blob);
    });
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.downloadRequest === null) return;
    event.preventDefault();
    const { url } = event.destination;
    if (url.startsWith("http")) window.setTimeout(() => (top.location.href = url));
    else state.files.push(fetch(url).then((answer) => answer.blob().then(inBase64)));
  });
})();
