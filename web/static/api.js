// The token travels in a header and lives in this tab, so no URL, log or other site gets it.

const TOKEN = "bayesq-token";
const PATIENCE_MS = 30_000;

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  clear: () => sessionStorage.removeItem(TOKEN),
};

const failure = (code, message) => Object.assign(new Error(message), { code });

async function call(path, options = {}) {
  const headers = { ...options.headers, ...(token.get() && { Authorization: `Bearer ${token.get()}` }) };
  let response, body;
  try {
    response = await fetch(`api/${path}`, { ...options, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    body = await response.json();
  } catch {
    if (response?.status === 413) throw failure("too_large", "the text is too long for the console");
    throw failure("no_server", "`bayesq serve` does not answer");
  }
  if (!response.ok) throw failure(body.code, body.error);
  return body;
}

export const get = (path, model) => call(`${path}?${new URLSearchParams({ model })}`);

export const post = (path, body) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
