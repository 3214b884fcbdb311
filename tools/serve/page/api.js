// The service's routes. Paths are relative, so that the page also works behind a proxy's prefix.

// A page that was opened with the token in its address may not fetch from such an address.
const base = location.origin + location.pathname;

export const addressOf = (path) => new URL(path.replace(/^\//, ""), base).href;

export const cameraPath = (camera, part) => `api/cameras/${encodeURIComponent(camera)}/${part}`;

// Returns the response, or throws the service's own message.
export async function request(path, method = "GET", body = undefined) {
  const response = await fetch(addressOf(path), {
    method,
    body: JSON.stringify(body),
    headers: body ? { "Content-Type": "application/json" } : {},
    signal: AbortSignal.timeout(method === "GET" ? 15000 : 60000),
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const call = async (...details) => (await request(...details)).json();

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
