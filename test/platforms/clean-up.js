"use strict";

const fs = require("node:fs");

module.exports = () => fs.rmSync(JSON.parse(process.env.INSTALLED).scratch, { recursive: true });
