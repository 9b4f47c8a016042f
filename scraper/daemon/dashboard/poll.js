/**
 * Calls `refresh` again and again, waiting the seconds that it returns, and not at all while the tab
 * is hidden. The function returned refreshes now, and aborts the signal of a call under way.
 */
export function poll(refresh) {
  let timer, current;
  async function again() {
    clearTimeout(timer);
    current?.abort();
    if (document.hidden) return;
    const { signal } = (current = new AbortController());
    const seconds = await refresh(signal);
    if (!signal.aborted) timer = setTimeout(again, seconds * 1000);
  }
  document.addEventListener("visibilitychange", again);
  return again;
}
