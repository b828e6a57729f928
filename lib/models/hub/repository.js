"use strict";
// One revision of a repository, in the cache that Hugging Face's Python library also uses:
//
//   models--OWNER--NAME/blobs/ETAG             a file's contents
//                       refs/REVISION          the commit that a branch or a tag was last at
//                       snapshots/COMMIT/FILE  a link to a blob
//                       .no_exist/COMMIT/FILE  an empty mark that the commit has no such file

const { createHash, randomUUID } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const { requireFunction } = require("../../engine/checks");
const { failure, show } = require("../../engine/errors");
const { discard, renameOver, writeAtomically } = require("../../io/atomic");
const { staysInFolder } = require("../../io/shards");
const { isWindows, requireAllowedName } = require("../../io/windows");
const { download } = require("./download");
const { hubEnvironment } = require("./environment");
const { Refusal, lookUp } = require("./http");
const { progressPrinter } = require("./progress");

/** @import { SourceOptions } from "../../types/models" */

const COMMIT = /^[0-9a-f]{40}$/;
/** The cache may belong to someone else, and still serve what it has. */
const READ_ONLY = ["EROFS", "EACCES", "EPERM"];

/** @param {string} file */
function withFolder(file) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  return file;
}

/** @param {string[]} names */
function isSameFile(...names) {
  const [a, b] = names.map((it) => fs.statSync(it, { bigint: true, throwIfNoEntry: false }));
  // A file system that does not number its files gives 0 for all.
  return a && b && a.ino > 0 && a.ino === b.ino && a.dev === b.dev;
}

/**
 * @param {string} blob
 * @param {string} name
 */
function link(blob, name) {
  // Windows would not replace a file that another process is loading.
  if (isSameFile(blob, name)) return;
  const temporary = path.join(path.dirname(blob), `${randomUUID()}.incomplete`);
  try {
    try {
      // On Windows, a symbolic link needs a privilege that most users lack.
      if (isWindows()) fs.linkSync(blob, temporary);
      else fs.symlinkSync(path.relative(path.dirname(name), blob), temporary);
    } catch {
      // Some file systems have no links.
      fs.copyFileSync(blob, temporary);
    }
    renameOver(temporary, withFolder(name));
  } finally {
    // It is still there after a failure, or if another process has just made the same hard link.
    discard(temporary);
  }
}

/** @param {any} error fetch hides the reason in its cause. */
function reasonOf(error) {
  return error?.cause?.message || error?.message;
}

class Repository {
  /** @type {string | undefined} Set by the first answer, so that all files are of one commit. */
  #commit;
  #hasAnswered = false;
  /** @type {string | undefined} Why only the cache is asked, as the end of a sentence. */
  excuse;

  /**
   * @param {string} op
   * @param {string} name
   * @param {SourceOptions} options
   */
  constructor(op, name, { revision = "main", onProgress }) {
    if (typeof revision !== "string" || !staysInFolder(revision) || revision === ".")
      throw failure("VALUE", op, `revision must name a branch or a commit, not ${show(revision)}.`);
    if (onProgress !== undefined) requireFunction(op, "onProgress", onProgress);
    this.op = op;
    this.name = name;
    this.revision = revision;
    this.environment = hubEnvironment(op);
    const { cache, isOffline, isQuiet } = this.environment;
    this.onProgress = onProgress ?? (isQuiet ? undefined : progressPrinter(name));
    this.root = path.join(cache, `models--${name.replace("/", "--")}`);
    this.ref = path.join(this.root, "refs", revision);
    if (COMMIT.test(revision)) this.#commit = revision;
    if (isOffline) this.#useCacheAlone("offline mode (HF_HUB_OFFLINE) is on");
  }

  /** @param {string} reason */
  #useCacheAlone(reason) {
    this.excuse = ` in the cache at "${this.environment.cache}", and ${reason}`;
    this.#commit ??= this.#lastCommit();
  }

  #lastCommit() {
    const text = fs.existsSync(this.ref) ? fs.readFileSync(this.ref, "utf8").trim() : "";
    return COMMIT.test(text) ? text : undefined;
  }

  /**
   * @param {"snapshots" | ".no_exist"} kind
   * @param {string} file
   */
  #cached(kind, file) {
    const name = this.#commit && path.join(this.root, kind, this.#commit, file);
    return name && fs.existsSync(name) ? name : undefined;
  }

  /**
   * A file's path in the cache, or undefined if the repository has no such file.
   * @param {string} file
   */
  async locate(file) {
    const cached = this.#cached("snapshots", file);
    if (cached || this.excuse || this.#cached(".no_exist", file)) return cached;
    try {
      return await this.#fetch(file);
    } catch (cause) {
      const problem = `cannot download ${show(file)} of "${this.name}": ${reasonOf(cause)}.`;
      throw failure("FILE", this.op, problem, { cause });
    }
  }

  /** @param {string} file */
  #addressOf(file) {
    const parts = [this.#commit ?? this.revision, ...file.split("/")].map(encodeURIComponent);
    return `${this.environment.endpoint}/${this.name}/resolve/${parts.join("/")}`;
  }

  /** @param {string} file */
  async #fetch(file) {
    const { environment } = this;
    file.split("/").forEach((part) => part === "." || requireAllowedName(part));
    let listing;
    try {
      listing = await lookUp(environment, this.#addressOf(file));
    } catch (error) {
      // Once the hub has answered, going on without a file would load something else.
      if (this.#hasAnswered) throw error;
      this.#useCacheAlone(`${environment.endpoint} cannot be reached: ${reasonOf(error)}`);
      const cached = this.#cached("snapshots", file);
      if (!cached && error instanceof Refusal) throw error;
      return cached;
    }
    this.#hasAnswered = true;
    this.#commit ??= listing.commit;
    // A plain file server knows no commits. Its files go under a stand-in, and are always asked for.
    const commit = this.#commit ?? createHash("sha1").update(this.revision).digest("hex");
    const name = path.join(this.root, "snapshots", commit, file);
    if (!listing.exists) {
      if (listing.commit) this.#note(path.join(this.root, ".no_exist", commit, file), "");
      else if (!this.#commit) fs.rmSync(name, { force: true });
      return undefined;
    }
    if (!this.#cached("snapshots", file)) link(await this.#blobFor(file, listing), name);
    if (commit !== this.revision && commit !== this.#lastCommit()) this.#note(this.ref, commit);
    return name;
  }

  /**
   * @param {string} file
   * @param {import("./http").Listing} listing
   */
  async #blobFor(file, listing) {
    const blobs = path.join(this.root, "blobs");
    const known = listing.etag && path.join(blobs, listing.etag);
    if (known && fs.existsSync(known)) return known;
    fs.mkdirSync(blobs, { recursive: true });
    const report = (/** @type {number} */ loaded) =>
      this.onProgress?.({ file, loaded, total: listing.size });
    const address = this.#addressOf(file);
    return download(this.environment, address, listing, blobs, report);
  }

  /**
   * Writes down what saves a request the next time.
   * @param {string} file
   * @param {string} text
   */
  #note(file, text) {
    try {
      writeAtomically(this.op, withFolder(file), (write) => write(Buffer.from(text)));
    } catch (error) {
      if (!READ_ONLY.includes(Object(error).cause?.code ?? Object(error).code)) throw error;
    }
  }
}

module.exports = { Repository };
