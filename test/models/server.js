"use strict";
// A stand-in for the Hugging Face Hub, and for the other host that it sends large files from.

const { createHash } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");

const digest = (kind, bytes) => createHash(kind).update(bytes).digest("hex");

async function listen(handle) {
  const requests = [];
  const server = http.createServer((request, response) => {
    requests.push({ method: request.method, url: request.url, ...request.headers });
    handle(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

/** Sends a file, or the part that the request asks for. */
function send(request, response, bytes) {
  const start = Number(/^bytes=(\d+)-$/.exec(request.headers.range)?.[1] ?? 0);
  const range = { "content-range": `bytes ${start}-${bytes.length - 1}/${bytes.length}` };
  response.writeHead(start ? 206 : 200, {
    "content-length": bytes.length - start,
    ...(start && range),
  });
  response.end(bytes.subarray(start));
}

/** Serves a folder's files. A test may replace any member of the result to make a fault. */
async function startHub(folder) {
  const names = fs.readdirSync(folder);
  const hub = {
    files: new Map(names.map((name) => [name, fs.readFileSync(path.join(folder, name))])),
    commit: "a".repeat(40),
    headers: {},
    sendLarge: send,
    answer(request, response) {
      const name = decodeURIComponent(request.url.split("/").slice(5).join("/"));
      const bytes = hub.files.get(name);
      const isLarge = name.endsWith(".safetensors");
      const etag = bytes && `"${digest(isLarge ? "sha256" : "sha1", bytes)}"`;
      const described = !bytes
        ? { "x-error-code": "EntryNotFound" }
        : isLarge
          ? { "x-linked-etag": etag, "x-linked-size": bytes.length }
          : { etag };
      const headers = { "x-repo-commit": hub.commit, ...described, ...hub.headers };
      for (const [key, value] of Object.entries(headers)) if (value) response.setHeader(key, value);
      if (!bytes) response.writeHead(404).end();
      else if (isLarge) response.writeHead(302, { location: `${hub.store.url}/${name}` }).end();
      else send(request, response, bytes);
    },
    close: () => Promise.all([hub.front.close(), hub.store.close()]),
  };
  hub.front = await listen((request, response) => hub.answer(request, response));
  hub.store = await listen((request, response) =>
    hub.sendLarge(request, response, hub.files.get(request.url.slice(1))),
  );
  return hub;
}

module.exports = { digest, send, startHub };
