"use strict";

/** A mistake in the arguments or the input, reported in one line with no stack trace. */
class UsageError extends Error {}

module.exports = { UsageError };
