import type { Tensor } from "./index";
import type { Operand } from "./methods";

/** A list of results that can also be read by name. */
type Named<Names extends readonly string[]> = { readonly [At in keyof Names]: Tensor } & {
  readonly [Name in Names[number]]: Tensor;
};

export interface SolveOptions {
  /** If false, solves X A = B. */
  left?: boolean;
}

export interface SolveTriangularOptions extends SolveOptions {
  /** Which triangle of A is read. */
  upper: boolean;
  /** Takes the diagonal to be ones. */
  unitriangular?: boolean;
}

/**
 * Each works on the last two dimensions, and the others are a batch. The first of its options may also
 * be given alone.
 */
export const linalg: {
  /** X, such that A X = B. B may be a vector, or one for each matrix. */
  solve(a: Operand, b: Operand, options?: SolveOptions | boolean): Tensor;
  solveTriangular(a: Operand, b: Operand, options: SolveTriangularOptions | boolean): Tensor;
  inv(a: Operand): Tensor;
  /** The determinant's sign, and the logarithm of its magnitude. */
  slogdet(a: Operand): Named<["sign", "logabsdet"]>;
  /** The shortest X that brings A X closest to B. Singular values up to `rcond` times the largest count as 0. */
  lstsq(
    a: Operand,
    b: Operand,
    options?: { rcond?: number | null } | number | null,
  ): Named<["solution", "residuals", "rank", "singularValues"]>;
  /** The lower triangular L, such that L Lᵀ = A; or its transpose. */
  cholesky(a: Operand, options?: { upper?: boolean } | boolean): Tensor;
  qr(a: Operand, options?: { mode?: QrMode } | QrMode): Named<["Q", "R"]>;
  /** Of a symmetric matrix, in ascending order. The eigenvectors are columns. */
  eigh(
    a: Operand,
    options?: { UPLO?: "L" | "U" } | "L" | "U",
  ): Named<["eigenvalues", "eigenvectors"]>;
  /** A = U diag(S) Vh, with S descending. */
  svd(a: Operand, options?: { fullMatrices?: boolean } | boolean): Named<["U", "S", "Vh"]>;
};

type QrMode = "reduced" | "complete" | "r";

export {};
