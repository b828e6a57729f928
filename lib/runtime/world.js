"use strict";
// This process's place in a distributed job. Until init() has joined one, it is a world of one.

const world = { rank: 0, size: 1, localRank: 0 };

module.exports = { world };
