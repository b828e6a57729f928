"use strict";

/** For `toThrow`: an error with this kind of code, and a message that matches. */
function failure(kind, message = /./) {
  return expect.objectContaining({
    code: `ERR_CATNIFF_${kind}`,
    message: expect.stringMatching(message),
  });
}

module.exports = { failure };
