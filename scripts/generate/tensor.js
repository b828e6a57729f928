"use strict";
// Tensor's declaration. Its class is put together from groups of members, so this reads the same
// groups as lib/tensor/index.js does.

const path = require("node:path");
const ts = require("typescript");
const { commentOn } = require("./members");
const { ROOT } = require("./sources");

/** @import { DeclarationPrinter } from "./declarations" */

const TENSOR = path.join(ROOT, "lib/tensor/index.js");
/** Objects, or functions that make one. */
const STATICS = ["defaultSettings", "flavorStatics", "sharedStatics"];

/**
 * A name's meaning at the top level of Tensor's module.
 * @param {DeclarationPrinter} printer
 * @param {string} name
 */
function lookUp({ checker, program }, name) {
  const source = program.getSourceFile(TENSOR);
  const symbol = checker.resolveName(name, source, ts.SymbolFlags.Value, true);
  if (!symbol) throw new Error(`${TENSOR} has no ${name}.`);
  return symbol;
}

/**
 * @param {DeclarationPrinter} printer
 * @param {string} name
 */
function membersOf(printer, name) {
  const type = printer.checker.getTypeOfSymbol(lookUp(printer, name));
  return (type.getCallSignatures()[0]?.getReturnType() ?? type).getProperties();
}

/**
 * An interface for each group of methods, and one for all of them.
 * @param {DeclarationPrinter} printer
 */
function methodInterfaces(printer) {
  const list = /** @type {ts.VariableDeclaration} */ (
    lookUp(printer, "methodGroups").valueDeclaration
  );
  const groups = /** @type {ts.ArrayLiteralExpression} */ (list.initializer).elements;
  const names = groups.map((group) => group.getText().replace(/^./, (it) => it.toUpperCase()));
  const interfaces = groups.flatMap((group, i) => {
    const type = printer.checker.getTypeAtLocation(group);
    const body = type.getProperties().flatMap((member) => printer.member(member));
    // The element-wise rows' group is filled in a loop, and declared from their table.
    if (body.length === 0) return [];
    const comment = commentOn(type.symbol.valueDeclaration?.parent);
    return `${comment}export interface ${names[i]} {\n${body.join("\n")}\n}`;
  });
  return [...interfaces, `export interface TensorMethods extends ${names} {}`];
}

/** @param {DeclarationPrinter} printer */
function tensorClass(printer) {
  const symbol = lookUp(printer, "Tensor");
  const properties = membersOf(printer, "properties").filter(
    ({ escapedName }) => !symbol.members?.has(escapedName),
  );
  const statics = STATICS.flatMap((name) => membersOf(printer, name));
  return printer.class(/** @type {ts.ClassDeclaration} */ (symbol.valueDeclaration), true, [
    ...properties.flatMap((member) => printer.member(member)),
    ...statics.flatMap((member) => printer.member(member, "static ")),
  ]);
}

/** @param {DeclarationPrinter} printer */
function tensorFiles(printer) {
  const origin = "the groups of members in lib/tensor/index.js";
  return {
    "lib/types/generated/methods.d.ts": printer.file(origin, methodInterfaces(printer)),
    "lib/types/generated/tensor.d.ts": printer.file(origin, [tensorClass(printer)]),
  };
}

module.exports = { TENSOR, tensorFiles };
