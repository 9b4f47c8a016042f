// Talking to the daemon.

const LOG_LINES = 200;
const PATIENCE_MS = 10_000;

// The login link leaves the token in the fragment. It is kept once the daemon has accepted it.
let offered = new URLSearchParams(location.hash.slice(1)).get("token");
if (offered !== null) history.replaceState(null, "", "#/");

async function ask(path, options) {
  const token = offered ?? localStorage.getItem("token");
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`/api/jobs${path}`, { headers, ...options });
  if (offered !== null && response.ok) localStorage.setItem("token", offered);
  offered = null;
  if (response.ok) return JSON.parse(await response.text(), keepDigits);
  const { detail = response.statusText, problems } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail), { status: response.status, problems });
}

/** A scraped id may have more digits than a JavaScript number holds. */
function keepDigits(_, value, context) {
  const isRounded = context && Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded ? JSON.rawJSON(context.source) : value;
}

function get(path, signal) {
  return ask(path, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
}

export const jobs = (signal) => get("", signal);
export const act = (name, action) =>
  ask(`/${encodeURIComponent(name)}/${action}`, { method: "POST" });

export async function details(job, step, signal) {
  const part = (path) => get(`/${encodeURIComponent(job.name)}/${path}`, signal);
  const [graph, history, failures, traffic, rows, logs] = await Promise.all([
    job.version && part("graph"),
    part(`throughput?step=${step}`),
    job.summary?.failed ? part("failures") : [],
    part("traffic"),
    part("rows"),
    part(`logs?last=${LOG_LINES}`),
  ]);
  return { graph, history, failures, traffic, rows, logs };
}
