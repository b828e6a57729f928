"use strict";
// This process's place in a distributed job. Until init() has joined one, it is a world of one.

const world = Object.seal({ rank: 0, size: 1, localRank: 0 });

module.exports = { world };
