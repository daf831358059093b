// Talk to the server. Every address has the token and any proxy's prefix, as this file's own does.

const ROOT = new URL("../../../", import.meta.url);

/** The server refused, and said why. */
export class Refusal extends Error {}

/** The project has changed since this tab last saw it, so nothing was done. */
export class Outdated extends Refusal {}

/** The server has stopped, or another one with a new token has taken its place. */
export class Unreachable extends Error {
  message = "the server is not answering";
}

export const address = (path) => new URL(path, ROOT).href;

export const get = (path, options) => request(path, options);

export function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

async function request(path, options) {
  let response, answer;
  try {
    response = await fetch(address(`api/${path}`), options);
    answer = await response.json();
  } catch {
    throw new Unreachable();
  }
  if (response.ok) return answer;
  if (response.status === 403) throw new Unreachable();
  throw new (response.status === 409 ? Outdated : Refusal)(answer.error);
}

/** Describe some images: their paths, labels and so on. */
export const describeImages = async (images) => (images.length ? post("images", { images }) : []);
