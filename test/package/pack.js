"use strict";
// Runs once before the suite: packs a copy of the checkout, in a folder outside it.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const { packages } = require("../../package-lock.json");
const { ROOT, copyCheckout, succeed } = require("../support/checkout");
const { withCompiler } = require("./environments");

module.exports = () => {
  const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "catniff-package-")));
  const checkout = path.join(scratch, "checkout");
  copyCheckout(checkout);
  for (const folder of Object.keys(packages).filter((name) => packages[name].inBundle)) {
    fs.cpSync(path.join(ROOT, folder), path.join(checkout, folder), { recursive: true });
  }
  const pack = ["npm", "pack", "--json", "--pack-destination", scratch];
  const [{ filename }] = JSON.parse(succeed(pack, { cwd: checkout, env: withCompiler() }));
  process.env.PACKED = JSON.stringify({ scratch, checkout, tarball: path.join(scratch, filename) });
};
