"use strict";

const { counted } = require("../engine/checks");
const { customOp } = require("./custom");
const { jvp } = require("./forward");
const { gradcheck } = require("./gradcheck");
const { grad, hessian, hvp, jacobian, vjp } = require("./reverse");

/** @type {typeof import("../types").autograd} */
const autograd = {
  grad: counted("grad", grad, 2, 3),
  jvp: counted("jvp", jvp, 3, 3),
  vjp: counted("vjp", vjp, 2, 4),
  jacobian: counted("jacobian", jacobian, 2, 3),
  hessian: counted("hessian", hessian, 2, 3),
  hvp: counted("hvp", hvp, 3, 4),
  gradcheck: counted("gradcheck", gradcheck, 2, 3),
  customOp: counted("customOp", customOp, 1, 1),
};

module.exports = { autograd };
