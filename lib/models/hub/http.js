"use strict";
// Requests to the hub. Redirects are followed here, so that each hop is checked for the token.

/** @import { Environment } from "./environment" */

const { createHash } = require("node:crypto");

const MOST_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** The server answered, and would answer the same again. */
class Refusal extends Error {}

/** @param {Response} response */
function statusError({ status, statusText }) {
  const mayPass = status >= 500 || status === 408 || status === 429;
  const advice =
    status === 401 || status === 403
      ? ". Check its name, and HF_TOKEN if it is private or gated"
      : "";
  return new (mayPass ? Error : Refusal)(`the server says ${status} ${statusText}`.trim() + advice);
}

/**
 * @param {Environment} environment
 * @param {string} address
 * @param {{ method: string, signal: AbortSignal, headers?: Record<string, string> }} options
 * @param {boolean} staysOnHub Whether a redirect to another host is itself the answer.
 */
async function request({ endpoint, token }, address, options, staysOnHub = false) {
  const hub = new URL(endpoint).origin;
  let url = new URL(address);
  for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
    const headers = {
      ...options.headers,
      "user-agent": "catniff-native",
      // Compression would hide the file's size.
      "accept-encoding": "identity",
      ...(token && url.origin === hub && { authorization: `Bearer ${token}` }),
    };
    const response = await fetch(url, { ...options, headers, redirect: "manual" });
    const location = REDIRECTS.has(response.status) && response.headers.get("location");
    if (!location) return response;
    await response.body?.cancel();
    const next = new URL(location, url);
    if (next.protocol !== "https:" && next.protocol !== url.protocol)
      throw new Refusal(`it is redirected from ${url.protocol} to ${next.protocol}`);
    // A mirror may send everything on, and then it is the next host that describes the file.
    if (staysOnHub && next.origin !== url.origin && response.headers.has("x-linked-etag"))
      return response;
    url = next;
  }
  throw new Refusal(`it is redirected more than ${MOST_REDIRECTS} times`);
}

/**
 * @typedef {object} Listing
 * @property {boolean} exists
 * @property {string | undefined} commit
 * @property {string | undefined} etag
 * @property {number | undefined} size
 */

/**
 * The hub's ETags are hashes of the contents. A plain file server's, made of a size and a time, tell
 * apart only the versions of one file.
 * @param {string} etag
 * @param {string} address
 */
function blobName(etag, address) {
  const hash = /^(?:W\/)?"?([0-9a-f]{40}|[0-9a-f]{64})"?$/.exec(etag)?.[1];
  return hash ?? createHash("sha1").update(`${address} ${etag}`).digest("hex");
}

/**
 * What the hub says about a file. The commit and the ETag become paths, so both are only hashes.
 * @param {Environment} environment
 * @param {string} address
 * @returns {Promise<Listing>}
 */
async function lookUp(environment, address) {
  const signal = AbortSignal.timeout(environment.lookupWait);
  const response = await request(environment, address, { method: "HEAD", signal }, true);
  const { headers, status, ok } = response;
  const code = headers.get("x-error-code");
  if (status === 404 && code && code !== "EntryNotFound")
    throw new Refusal("there is no such repository or revision");
  if (status >= 400 && status !== 404) throw statusError(response);
  const etag = headers.get("x-linked-etag") ?? headers.get("etag");
  const isPlain = ok && !headers.has("content-encoding");
  const size = headers.get("x-linked-size") ?? (isPlain ? headers.get("content-length") : null);
  return {
    exists: status !== 404,
    commit: /^[0-9a-f]{40}$/.exec(headers.get("x-repo-commit") ?? "")?.[0],
    etag: etag ? blobName(etag, address) : undefined,
    size: /^\d{1,15}$/.test(size ?? "") ? Number(size) : undefined,
  };
}

module.exports = { Refusal, lookUp, request, statusError };
