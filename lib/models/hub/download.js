"use strict";
// Fetches one file into the cache's blobs. It gets its name only when it is whole and checked.
//
// Until then it is ETAG.WRITER.incomplete, and has one writer, so processes need no lock. What a
// writer leaves behind is taken over by renaming it, which only one process can do.

const { createHash, randomUUID } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");

const { discard, renameOver } = require("../../io/atomic");
const { tryTo } = require("../../io/file");
const { Refusal, request, statusError } = require("./http");

/** @import { Environment } from "./environment" */
/** @import { Listing } from "./http" */
/** @typedef {(loaded: number) => void} Report */

const ATTEMPTS = 3;
const RETRY_WAIT = 100;
/** A process id means something only on its own machine. Deno needs a permission to name that. */
const thisHost = () => createHash("sha256").update(os.hostname()).digest("hex").slice(0, 8);

/**
 * The hub names a large file by its SHA-256. Without that, a resumed file could not be checked.
 * @param {string | undefined} etag
 */
function isHashed(etag) {
  return /^[0-9a-f]{64}$/.test(etag ?? "");
}

/** @param {string} writer */
function hasLeft(writer) {
  const [host, pid] = writer.split("_");
  if (writer === "nobody") return true;
  if (host !== thisHost() || !(Number(pid) > 0)) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return Object(error).code === "ESRCH";
  }
}

/**
 * @param {string} blobs
 * @param {string} etag
 * @param {string} partial
 */
function takeOver(blobs, etag, partial) {
  for (const name of fs.readdirSync(blobs)) {
    const [blob, writer, ending] = name.split(".");
    if (blob !== etag || ending !== "incomplete" || !hasLeft(writer)) continue;
    try {
      return fs.renameSync(path.join(blobs, name), partial);
    } catch {
      // Another process was quicker.
    }
  }
}

/**
 * Appends the rest of a file to the part that is there.
 * @param {Environment} environment
 * @param {string} address
 * @param {fs.promises.FileHandle} file
 * @param {number | undefined} size
 * @param {Report} report
 */
async function transfer(environment, address, file, size, report) {
  let { size: loaded } = await file.stat();
  if (loaded === size) return;
  const controller = new AbortController();
  const stalled = () => controller.abort(new Error("the server stopped sending"));
  const watchdog = setTimeout(stalled, environment.downloadWait);
  try {
    const headers = loaded > 0 ? { range: `bytes=${loaded}-` } : undefined;
    const { signal } = controller;
    const response = await request(environment, address, { method: "GET", headers, signal });
    const resumes = response.headers.get("content-range")?.startsWith(`bytes ${loaded}-`);
    if (!response.ok && response.status !== 416) throw statusError(response);
    if (response.status !== 206 || !resumes) {
      await file.truncate((loaded = 0));
      if (response.status !== 200) throw new Error("the server sent another part of the file");
    }
    for await (const chunk of response.body ?? []) {
      if (loaded + chunk.length > (size ?? Infinity))
        throw new Refusal(`it has more than its ${size} bytes`);
      for (let done = 0; done < chunk.length;)
        done += (await file.write(chunk, done, chunk.length - done, loaded + done)).bytesWritten;
      loaded += chunk.length;
      watchdog.refresh();
      report(loaded);
    }
    if (loaded < (size ?? 0)) throw new Error(`it ended after ${loaded} of ${size} bytes`);
  } finally {
    clearTimeout(watchdog);
    controller.abort();
  }
}

/** @param {string} file */
async function sha256Of(file) {
  const hash = createHash("sha256");
  for await (const chunk of fs.createReadStream(file)) hash.update(chunk);
  return hash.digest("hex");
}

/**
 * Completes a file, checks it and syncs it.
 * @param {Environment} environment
 * @param {string} address
 * @param {Listing} listing
 * @param {string} partial
 * @param {Report} report
 * @returns {Promise<string>} Its SHA-256.
 */
async function complete(environment, address, { etag, size }, partial, report) {
  // Windows cannot truncate a file that is opened for appending, and there Bun 1.3 misreads O_CREAT.
  await fs.promises.appendFile(partial, "");
  const file = await fs.promises.open(partial, "r+");
  try {
    if (!isHashed(etag)) await file.truncate(0);
    await transfer(environment, address, file, size, report);
    const hash = await sha256Of(partial);
    if (isHashed(etag) && hash !== etag) {
      await file.truncate(0);
      throw new Error("its contents do not match its SHA-256");
    }
    await file.sync();
    return hash;
  } finally {
    await file.close();
  }
}

/**
 * @param {Environment} environment
 * @param {string} address
 * @param {Listing} listing
 * @param {string} blobs
 * @param {Report} report
 * @returns {Promise<string>} The blob's path.
 */
async function download(environment, address, listing, blobs, report) {
  const { etag } = listing;
  const partialOf = (/** @type {string} */ writer) =>
    path.join(blobs, `${etag ?? "unnamed"}.${writer}.incomplete`);
  const partial = partialOf(`${thisHost()}_${process.pid}_${randomUUID()}`);
  takeOver(blobs, etag ?? "unnamed", partial);

  try {
    let hash;
    for (let attempt = 1; !hash; attempt++) {
      hash = await complete(environment, address, listing, partial, report).catch((error) => {
        if (error instanceof Refusal || attempt === ATTEMPTS) throw error;
        return sleep(attempt * RETRY_WAIT, undefined);
      });
    }
    const blob = path.join(blobs, etag ?? hash);
    // Another process may have been quicker, and Windows would not replace what that one is loading.
    if (!fs.existsSync(blob)) renameOver(partial, blob);
    return blob;
  } catch (error) {
    const canResume = isHashed(etag) && fs.statSync(partial, { throwIfNoEntry: false })?.size;
    if (canResume) tryTo(() => renameOver(partial, partialOf("nobody")));
    throw error;
  } finally {
    discard(partial);
  }
}

module.exports = { download };
