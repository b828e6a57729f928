"use strict";

const http = require("node:http");
const { getNumThreads } = require("catniff-native");
const { HttpError, readPixels } = require("./request");

/** @import { Predictor } from "./predictor" */
/** @typedef {(predictor: Predictor, request: http.IncomingMessage) => Promise<object>} Handler */

/** How long a client may take to send a request. */
const REQUEST_TIMEOUT_MS = 30_000;

/** @type {Handler} */
async function health(predictor) {
  return { status: "ok", workers: getNumThreads(), queued: predictor.queued };
}

/** @type {Handler} */
async function predict(predictor, request) {
  return { predictions: await predictor.predict(await readPixels(request)) };
}

const ROUTES = new Map([
  ["/health", { method: "GET", handle: health }],
  ["/predict", { method: "POST", handle: predict }],
]);

/** @type {Handler} */
async function route(predictor, request) {
  const [path] = (request.url ?? "").split("?");
  const { method, handle } = ROUTES.get(path) ?? {};
  if (!method || !handle) throw new HttpError(404, "the routes are GET /health and POST /predict");
  if (request.method !== method)
    throw new HttpError(405, `${path} takes ${method}`, { allow: method });
  return handle(predictor, request);
}

/** @param {Error} error */
function refusalFor(error) {
  if (error instanceof HttpError) return error;
  console.error(`A request failed: ${error.message}`);
  return new HttpError(500, "the model failed on this request");
}

/**
 * Every answer is JSON, and a refusal is `{ error }`.
 * @param {Predictor} predictor
 */
function createServer(predictor) {
  const server = http.createServer(
    { requestTimeout: REQUEST_TIMEOUT_MS },
    async (request, response) => {
      let body;
      try {
        body = await route(predictor, request);
      } catch (error) {
        const { status, message, headers } = refusalFor(/** @type {Error} */ (error));
        response.statusCode = status;
        for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
        body = { error: message };
      }
      // A connection that is kept alive would hold up a shutdown.
      if (!server.listening) response.setHeader("connection", "close");
      response.setHeader("content-type", "application/json");
      response.end(`${JSON.stringify(body)}\n`);
    },
  );
  return server;
}

module.exports = { createServer };
