"use strict";
// Spells a class's or an object's members as declarations, with the types that tsc finds for them.

const ts = require("typescript");

const { InTypeAlias, NoTruncation, UseAliasDefinedOutsideCurrentScope } = ts.TypeFormatFlags;
const BY_NAME = NoTruncation | UseAliasDefinedOutsideCurrentScope;
/** A rest parameter of this name is there only to refuse what it gets. */
const SURPLUS = "surplus";

/**
 * A comment's prose, without the types that the declaration now holds.
 * @param {ts.Node | undefined} doc
 */
function comment(doc) {
  if (!doc || !ts.isJSDoc(doc)) return "";
  const described = (doc.tags ?? []).flatMap((tag) => {
    const text = ts.getTextOfJSDocComment(tag.comment);
    if (text && ts.isJSDocParameterTag(tag)) return `@param ${tag.name.getText()} ${text}`;
    return text && ts.isJSDocReturnTag(tag) ? `@returns ${text}` : [];
  });
  const text = [ts.getTextOfJSDocComment(doc.comment) ?? [], described].flat().join("\n");
  if (!text) return "";
  return text.includes("\n") ? `/**\n${text.replace(/^/gm, " * ")}\n */\n` : `/** ${text} */\n`;
}

/** @param {ts.Node | undefined} node */
function commentOn(node) {
  if (!node) return "";
  const docs = ts.getJSDocCommentsAndTags(node).map((it) => (ts.isJSDoc(it) ? it : it.parent));
  return comment(docs.at(-1));
}

/**
 * @param {ts.Node} node
 * @param {string} name
 */
function tagOn(node, name) {
  return ts.getJSDocTags(node).find((tag) => tag.tagName.text === name);
}

class MemberPrinter {
  /** @param {ts.TypeChecker} checker */
  constructor(checker) {
    this.checker = checker;
  }

  /**
   * @param {ts.Type} type
   * @param {boolean} isOptional Whether a `?` already allows undefined.
   */
  type(type, isOptional = false) {
    const text = this.checker.typeToString(type, undefined, BY_NAME);
    return isOptional ? text.replace(/ \| undefined$/, "") : text;
  }

  /** @param {readonly ts.TypeParameter[] | undefined} parameters */
  generics(parameters) {
    const list = parameters?.map((it) => {
      const [bound, fallback] = [it.getConstraint(), it.getDefault()];
      const extent = bound ? ` extends ${this.type(bound)}` : "";
      return `${it.symbol.name}${extent}${fallback ? ` = ${this.type(fallback)}` : ""}`;
    });
    return list ? `<${list}>` : "";
  }

  /**
   * @param {ts.Signature} signature
   * @returns {string[]} Its lists of parameters. A rest parameter has one for each tuple it may be.
   */
  parameterLists({ parameters }) {
    /** @type {string[]} */
    const list = [];
    for (const symbol of parameters) {
      const node = /** @type {ts.ParameterDeclaration | undefined} */ (symbol.valueDeclaration);
      // tsc adds a parameter to a function that mentions `arguments`.
      if (!node) continue;
      const type = this.checker.getTypeOfSymbol(symbol);
      if (!node.dotDotDotToken) {
        const isOptional = this.checker.isOptionalParameter(node);
        list.push(`${symbol.name}${isOptional ? "?" : ""}: ${this.type(type, isOptional)}`);
      } else if (symbol.name !== SURPLUS) {
        // A function of the functional entry is typed after the last: the list given whole.
        const rank = (/** @type {ts.Type} */ rest) => Number(this.checker.isTupleType(rest));
        const rests = (type.isUnion() ? type.types : [type]).toSorted((a, b) => rank(a) - rank(b));
        return rests.map((rest) => [...list, this.rest(symbol.name, rest)].join());
      }
    }
    return [list.join()];
  }

  /**
   * @param {string} name
   * @param {ts.Type} type
   */
  rest(name, type) {
    if (!this.checker.isTupleType(type)) return `...${name}: ${this.type(type)}`;
    const tuple = this.checker.typeToString(type, undefined, BY_NAME | InTypeAlias);
    return tuple.slice(1, -1).replaceAll(" | undefined", "");
  }

  /** @param {ts.Signature} signature */
  constructorOverloads(signature) {
    const node = signature.declaration;
    const doc = node && ts.isJSDocSignature(node) ? comment(node.parent.parent) : commentOn(node);
    return this.parameterLists(signature).map((list) => `${doc}constructor(${list});`);
  }

  /**
   * Nothing for a member that is private, protected, or under a symbol of our own.
   * @param {ts.Symbol} symbol
   * @returns {string[]}
   */
  member(symbol, prefix = "") {
    const [node] = symbol.declarations ?? [];
    const name = this.checker.symbolToString(symbol);
    if (/#|\[(?!Symbol\.)/.test(name) || tagOn(node, "protected") || tagOn(node, "private"))
      return [];
    const type = this.checker.getTypeOfSymbol(symbol);
    const source = ts.isShorthandPropertyAssignment(node) ? type.symbol?.valueDeclaration : node;
    const start = commentOn(source) + prefix;
    const methods = type.getCallSignatures().flatMap((signature) => {
      // The checker has already put the class in the place of `this`.
      const isChained = ts.getJSDocReturnType(node)?.kind === ts.SyntaxKind.ThisType;
      const result = isChained ? "this" : this.type(signature.getReturnType());
      const head = start + name + this.generics(signature.typeParameters);
      return this.parameterLists(signature).map((list) => `${head}(${list}): ${result};`);
    });
    if (methods.length > 0) return methods;

    // TypeScript lets a subclass override an accessor only with one, and a field only with a field.
    if (tagOn(node, "accessor"))
      return [
        `${start}get ${name}(): ${this.type(type)};`,
        `${prefix}set ${name}(value: ${this.type(type)});`,
      ];
    const isGetter = (symbol.flags & ts.SymbolFlags.Accessor) === ts.SymbolFlags.GetAccessor;
    const modifier = isGetter || tagOn(node, "readonly") ? "readonly " : "";
    const text = this.type(type, true);
    return [`${start}${modifier}${name}${text === this.type(type) ? "" : "?"}: ${text};`];
  }
}

module.exports = { MemberPrinter, commentOn, tagOn };
