// Requests to the server.

export const address = (path, query) => `${path}?${new URLSearchParams(query)}`;

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The studio's server does not answer. Start it again, and carry on here.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  const said = answer?.detail ?? answer?.message;
  throw new Error(typeof said === "string" ? said : `The server could not do that (${response.status}).`);
}

export const get = (path) => request(path);

export const post = (path, fields = {}) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) });

export const upload = (path, query, body) => request(address(path, query), { method: "POST", body });
