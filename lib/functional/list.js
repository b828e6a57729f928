"use strict";
// The one list of functions, each with the fewest and the most arguments that it takes. It is
// written as assignments because Node reads those to learn the names for `import { ... }`.

// prettier-ignore
exports.neg = exports.negative = exports.abs = exports.absolute = exports.sign =
  exports.reciprocal = exports.square = exports.sqrt = exports.rsqrt = exports.deg2rad =
  exports.rad2deg = exports.exp = exports.exp2 = exports.expm1 = exports.log = exports.log2 =
  exports.log10 = exports.log1p = exports.erf = exports.erfc = exports.erfinv = exports.sin =
  exports.cos = exports.tan = exports.asin = exports.arcsin = exports.acos = exports.arccos =
  exports.atan = exports.arctan = exports.sinh = exports.cosh = exports.tanh = exports.asinh =
  exports.arcsinh = exports.acosh = exports.arccosh = exports.atanh = exports.arctanh =
  exports.relu = exports.selu = exports.sigmoid = exports.hardsigmoid = exports.softplus =
  exports.softsign = exports.silu = exports.swish = exports.hardswish = exports.mish =
  exports.round = exports.floor = exports.ceil = exports.trunc = exports.fix = exports.frac =
  exports.logicalNot = exports.bitwiseNot = exports.negate = exports.relu6 = exports.isNaN =
  exports.isFinite = exports.t = exports.clone = exports.contiguous = exports.detach =
  exports.numel = [1, 1];

// prettier-ignore
exports.pow = exports.remainder = exports.maximum = exports.minimum = exports.copysign =
  exports.atan2 = exports.arctan2 = exports.logaddexp = exports.eq = exports.equal = exports.ne =
  exports.notEqual = exports.lt = exports.less = exports.le = exports.lessEqual = exports.gt =
  exports.greater = exports.ge = exports.greaterEqual = exports.logicalAnd = exports.logicalOr =
  exports.logicalXor = exports.bitwiseAnd = exports.bitwiseOr = exports.bitwiseXor =
  exports.bitwiseLeftShift = exports.bitwiseRightShift = exports.fmod = exports.power =
  exports.floorDiv = exports.truncDiv = exports.cast = exports.toDtype = exports.dropout = exports.view = exports.reshape =
  exports.expand = exports.permute = exports.slice = exports.index = exports.indexWithArray =
  exports.dot = exports.mv = exports.mm = exports.bmm = exports.matmul = exports.adaptiveAvgPool2d =
  exports.cumsum = [2, 2];

// prettier-ignore
exports.leakyRelu = exports.elu = exports.celu = exports.gelu = exports.triu = exports.tril =
  exports.squeeze = exports.unsqueeze = exports.flip = exports.oneHot = exports.softmax =
  exports.softmin = exports.logSoftmax = exports.logsumexp = exports.cat = exports.concat =
  exports.concatenate = exports.stack = [1, 2];

// prettier-ignore
exports.clip = exports.clamp = exports.hardtanh = exports.flatten = exports.sort = exports.argsort =
  exports.sum = exports.prod = exports.mean = exports.max = exports.min = exports.all =
  exports.any = exports.var = exports.std = exports.argmax = exports.argmin = [1, 3];

// prettier-ignore
exports.mul = exports.multiply = exports.div = exports.divide = exports.chunk = exports.split =
  exports.roll = exports.multinomial = exports.tensordot = exports.linear = exports.crossEntropy =
  exports.nllLoss = exports.mseLoss = exports.l1Loss = exports.huberLoss =
  exports.binaryCrossEntropy = exports.binaryCrossEntropyWithLogits = exports.klDiv = [2, 3];

// prettier-ignore
exports.lerp = exports.where = exports.maskedFill = exports.transpose = exports.swapaxes =
  exports.swapdims = exports.gather = exports.indexSelect = exports.addMultiplyScalar =
  exports.powerScalar = exports.hardSigmoid = [3, 3];

exports.norm = exports.instanceNorm = exports.nanToNum = exports.nan_to_num = [1, 4];

// prettier-ignore
exports.add = exports.sub = exports.subtract = exports.clipBackward = exports.pad = exports.topk =
  exports.topkWithIndices = exports.rmsNorm = [2, 4];

exports.unfold = exports.scatter = exports.scatterAdd = [4, 4];

exports.allclose = exports.layerNorm = exports.groupNorm = [2, 5];

exports.maxPool2d = [2, 6];

exports.conv1d = exports.conv2d = exports.avgPool2d = [2, 7];

exports.scaledDotProductAttention = [3, 7];

exports.convTranspose2d = [2, 8];

exports.einsum = exports.repeat = [2, Infinity];
