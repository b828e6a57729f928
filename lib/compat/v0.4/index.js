"use strict";
// catniff 0.4.0's defaults, over the same engine.

const { Tensor: CurrentTensor, defineFlavor } = require("../../tensor");
const { Adam, SGD } = require("./optim");

class Tensor extends CurrentTensor {
  /**
   * A scalar's value is a plain number.
   * @type {any}
   */
  get value() {
    return this.shape.length === 0
      ? this.val()
      : Reflect.get(CurrentTensor.prototype, "value", this);
  }

  set value(value) {
    Reflect.set(CurrentTensor.prototype, "value", value, this);
  }

  /** @param {number | number[]} dims All of them by default. */
  softmax(dims = [...this.shape.keys()]) {
    return super.softmax(dims);
  }

  /** The copy is a new leaf. */
  clone() {
    return super.clone.call(this.detach()).withGrad(this.requiresGrad);
  }

  backward() {
    super.backward();
  }
}

defineFlavor(Tensor, { dtype: "float64", strictDevices: false });

const Optim = { SGD, Adam };

module.exports = { Tensor, Optim };
