// Talking to the daemon.

const LOG_LINES = 200;
const PATIENCE_MS = 30_000;

// The login link leaves the token in the fragment. It is kept once the daemon has accepted it.
let offered = new URLSearchParams(location.hash.slice(1)).get("token");
if (offered !== null) history.replaceState(null, "", "#/");

async function send(path, { body, ...options } = {}) {
  const token = offered ?? localStorage.getItem("token");
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(path, { headers, body: JSON.stringify(body), ...options });
  if (offered !== null && response.ok) localStorage.setItem("token", offered);
  offered = null;
  if (response.ok) return response;
  const { detail = response.statusText, problems } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail), { status: response.status, problems });
}

async function ask(path, options) {
  const text = await (await send(path, options)).text();
  return text ? JSON.parse(text, keepDigits) : null;
}

/** A scraped id may have more digits than a JavaScript number holds. */
function keepDigits(_, value, context) {
  const isRounded = context && Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded ? JSON.rawJSON(context.source) : value;
}

function get(path, signal) {
  return ask(path, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
}

function pathOf(name, part, query) {
  const search = query ? `?${new URLSearchParams(query)}` : "";
  return `/api/jobs/${encodeURIComponent(name)}${part ? `/${part}` : ""}${search}`;
}

export const jobs = (signal) => get("/api/jobs", signal);
export const health = (signal) => get("/health", signal);
export const starter = () => ask("/api/starter");
export const reference = () => ask("/api/reference");
export const check = (draft) => ask("/api/check", { method: "POST", body: draft });
export const part = (name, path, query) => ask(pathOf(name, path, query));
export const act = (name, action, body) => ask(pathOf(name, action), { method: "POST", body });
export const save = (name, change) => ask(pathOf(name), { method: "PUT", body: change });
export const remove = (name) => ask(pathOf(name), { method: "DELETE" });

/** A plain link could not send the token, so the page fetches the file and hands it over. */
export async function download(name, output, isNew) {
  const response = await send(pathOf(name, `outputs/${output.id}/file`, { new: isNew }));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: output.download_name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function details(job, step, signal) {
  const of = (path, query) => get(pathOf(job.name, path, query), signal);
  const [graph, samples, failures, traffic, rows, logs] = await Promise.all([
    job.version && of("graph"),
    of("throughput", { step }),
    job.summary?.failed ? of("failures") : [],
    of("traffic"),
    of("rows"),
    of("logs", { last: LOG_LINES }),
  ]);
  return { graph, samples, failures, traffic, rows, logs };
}
