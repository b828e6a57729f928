"use strict";
// The variables that Hugging Face's Python library reads, with its meanings.

const os = require("node:os");
const path = require("node:path");
const fs = require("node:fs");

const { failure } = require("../../engine/errors");

const DEFAULT_ENDPOINT = "https://huggingface.co";
/** The longest that a timer can wait, in milliseconds. */
const LONGEST_WAIT = 2 ** 31 - 1;

/** @param {string} folder */
function expanded(folder) {
  return path.resolve(folder.replace(/^~(?=$|[/\\])/, () => os.homedir()));
}

/** @param {string | undefined} text */
function isOn(text) {
  return /^(1|on|yes|true)$/i.test(text ?? "");
}

/**
 * @param {string | undefined} seconds
 * @param {number} fallback
 */
function milliseconds(seconds, fallback) {
  return Math.min(1000 * (Number(seconds) > 0 ? Number(seconds) : fallback), LONGEST_WAIT);
}

/** @param {string} file Where `hf auth login` keeps it. */
function storedToken(file) {
  try {
    return fs.readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** @param {string} op */
function hubEnvironment(op, { env } = process) {
  const home = expanded(env.HF_HOME || path.join(env.XDG_CACHE_HOME || "~/.cache", "huggingface"));
  const endpoint = (env.HF_ENDPOINT || DEFAULT_ENDPOINT).replace(/\/+$/, "");
  // Neither message quotes the value, which may hold a secret.
  if (!/^https?:\/\/[^@/]+(\/|$)/.test(endpoint) || !URL.canParse(endpoint))
    throw failure("VALUE", op, "HF_ENDPOINT must be an http or https URL with no password.");
  const tokenFile = expanded(env.HF_TOKEN_PATH || path.join(home, "token"));
  const token = (env.HF_TOKEN || env.HUGGING_FACE_HUB_TOKEN || storedToken(tokenFile)).trim();
  if (/[^!-~]/.test(token))
    throw failure("VALUE", op, "the Hugging Face token has characters that no token has.");
  return {
    endpoint,
    token: isOn(env.HF_HUB_DISABLE_IMPLICIT_TOKEN) ? "" : token,
    cache: expanded(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || path.join(home, "hub")),
    isOffline: isOn(env.HF_HUB_OFFLINE) || isOn(env.TRANSFORMERS_OFFLINE),
    isQuiet: isOn(env.HF_HUB_DISABLE_PROGRESS_BARS),
    lookupWait: milliseconds(env.HF_HUB_ETAG_TIMEOUT, 10),
    downloadWait: milliseconds(env.HF_HUB_DOWNLOAD_TIMEOUT, 30),
  };
}

/** @typedef {ReturnType<typeof hubEnvironment>} Environment */

module.exports = { hubEnvironment };
