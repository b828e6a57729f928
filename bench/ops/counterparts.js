"use strict";

// What each op is in PyTorch: a Python expression for a function that takes our method's arguments,
// with the tensor first. `torch` and `F`, which is torch.nn.functional, are in scope.

/** @param {string} name */
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/**
 * Ops that PyTorch has under the same name, in snake case.
 * @param {string} owner
 * @param {string} names
 */
const namedAlike = (owner, names) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, `${owner}.${snakeCase(name)}`]));

/** @type {Record<string, string>} */
const COUNTERPARTS = {
  ...namedAlike(
    "torch",
    `add sub mul div neg abs sign square reciprocal sqrt rsqrt pow maximum minimum copysign lerp
     floor ceil trunc round clip deg2rad rad2deg exp exp2 expm1 log log2 log10 log1p logaddexp
     sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc erfinv sigmoid
     eq ne lt le gt ge logicalNot logicalAnd logicalOr logicalXor bitwiseNot bitwiseAnd bitwiseOr
     bitwiseXor bitwiseLeftShift bitwiseRightShift where triu tril nanToNum allclose
     sum prod mean all any argmax argmin cumsum softmax logSoftmax
     clone detach reshape flatten transpose t permute squeeze unsqueeze chunk split flip roll
     indexSelect gather scatter scatterAdd argsort multinomial dot mv mm bmm matmul tensordot
     narrow select unbind diag repeatInterleave nonzero cumprod median nanmean`,
  ),
  ...namedAlike("torch.Tensor", "contiguous view expand unfold repeat maskedFill"),
  ...namedAlike(
    "F",
    `relu relu6 leakyRelu elu celu selu silu mish softplus softsign softmin hardsigmoid hardswish
     hardtanh pad oneHot linear layerNorm rmsNorm groupNorm dropout conv1d conv2d convTranspose2d
     maxPool2d avgPool2d adaptiveAvgPool2d scaledDotProductAttention crossEntropy nllLoss mseLoss
     l1Loss huberLoss binaryCrossEntropy binaryCrossEntropyWithLogits klDiv`,
  ),
  remainder: "torch.fmod",
  floorDiv: "torch.floor_divide",
  truncDiv: "lambda a, b: torch.div(a, b, rounding_mode='trunc')",
  frac: "lambda x: x - x.floor()",
  gelu: "lambda x, kind='none': F.gelu(x, approximate=kind)",
  isNaN: "torch.isnan",
  isFinite: "torch.isfinite",
  max: "torch.amax",
  min: "torch.amin",
  var: "lambda x, dim=None: x.var(dim, correction=0)",
  std: "lambda x, dim=None: x.std(dim, correction=0)",
  norm: "torch.linalg.vector_norm",
  logsumexp: "lambda x, dim: x.logsumexp(dim, keepdim=True)",
  cast: "lambda x, dtype: x.to(getattr(torch, dtype))",
  toDtype: "lambda x, dtype: x.to(getattr(torch, dtype))",
  slice: "lambda x, ranges: x[tuple(slice(*it) for it in ranges)]",
  cat: "lambda x, other, dim: torch.cat([x, other], dim)",
  stack: "lambda x, others, dim: torch.stack([x, *others], dim)",
  index: "lambda x, index: F.embedding(index, x)",
  indexWithArray: "lambda x, index: x[index]",
  sort: "lambda x, dim: x.sort(dim).values",
  topk: "lambda x, k, dim: x.topk(k, dim).values",
  topkWithIndices: "torch.topk",
  einsum: "lambda x, equation, *others: torch.einsum(equation, x, *others)",
  maskedSelect: "lambda x, mask: x.masked_select(mask.bool())",
  interpolate: "lambda x, it: F.interpolate(x, scale_factor=it['scaleFactor'], mode=it['mode'])",
  instanceNorm: "lambda x, weight, bias: F.instance_norm(x, weight=weight, bias=bias)",
  attention:
    "lambda q, k, v, options=None: F.scaled_dot_product_attention(q, k, v, is_causal=bool(options), enable_gqa=True)",
  "nn.BatchNorm": "lambda x, w, b, eps: F.batch_norm(x, None, None, w, b, True, eps=eps)",
};

/** Ops that are not swept, by the reason. */
const NO_COUNTERPART = {
  "runs a script's own functions": ["elementWiseSelfDAG", "elementWiseABDAG", "sequential"],
  "is several ops in PyTorch": ["addMultiplyScalar", "powerScalar", "hardSigmoid", "clipBackward"],
  "is LAPACK's work on both sides":
    "solve solveTriangular inv slogdet lstsq cholesky qr eigh svd".split(" "),
  "computes nothing": ["numel"],
};

module.exports = { COUNTERPARTS, NO_COUNTERPART };
