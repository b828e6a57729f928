"use strict";
// Declarations of the public classes, from their JSDoc. tsc's own emitter works module by module,
// and so would publish every internal that a class's module touches.

const path = require("node:path");
const ts = require("typescript");
const { MemberPrinter, commentOn, tagOn } = require("./members");
const { ROOT } = require("./sources");
const { TENSOR, tensorFiles } = require("./tensor");

/** Each file of classes, and the module that exports them, at its top or in a namespace. */
const CLASSES = {
  layers: "lib/nn/index.js",
  optimizers: "lib/optim/index.js",
  schedules: "lib/optim/schedulers.js",
  loader: "lib/data/loader.js",
};
/** Where the types that a declaration names may come from. Any other is an error of tsc's. */
const TYPE_MODULES = [
  "index",
  "methods",
  "recurrent",
  "generated/elementwise",
  "generated/methods",
];

/** @param {string} name */
const typesPath = (name) => path.join(ROOT, "lib", "types", `${name}.d.ts`);

/**
 * The members that a class does not merely inherit, in the order of its source.
 * @param {ts.Type} type
 * @param {ts.ClassDeclaration} node
 */
function ownMembers(type, node) {
  const start = (/** @type {ts.Symbol} */ member) => member.declarations?.[0].pos ?? 0;
  return type
    .getProperties()
    .filter((it) => ts.findAncestor(it.declarations?.[0], ts.isClassDeclaration) === node)
    .sort((a, b) => start(a) - start(b));
}

class DeclarationPrinter extends MemberPrinter {
  /** @param {string[]} files */
  constructor(files) {
    const { config } = ts.readConfigFile(path.join(ROOT, "tsconfig.json"), ts.sys.readFile);
    const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, ROOT);
    const program = ts.createProgram(files, { ...options, types: [] });
    super(program.getTypeChecker());
    this.program = program;
  }

  /** @param {string} file */
  exportsOf(file) {
    const source = /** @type {ts.SourceFile} */ (this.program.getSourceFile(file));
    return this.checker.getExportsOfModule(Reflect.get(source, "symbol"));
  }

  /**
   * @param {ts.Symbol[]} symbols
   * @returns {ts.ClassDeclaration[]}
   */
  classesAmong(symbols) {
    return symbols.flatMap((symbol) => {
      const type = this.checker.getTypeOfSymbol(symbol);
      const node = type.getSymbol()?.valueDeclaration;
      if (node && ts.isClassDeclaration(node)) return [node];
      return node && ts.isObjectLiteralExpression(node)
        ? this.classesAmong(type.getProperties())
        : [];
    });
  }

  /** @param {ts.ClassDeclaration} node */
  baseOf(node) {
    const [base] = this.checker.getTypeAtLocation(node).getBaseTypes() ?? [];
    return /** @type {ts.ClassDeclaration | undefined} */ (base?.symbol.valueDeclaration);
  }

  /**
   * A base that is not public keeps its comment and its constructor to itself.
   * @param {ts.ClassDeclaration} node
   * @param {boolean} isPublic
   * @param {string[]} [added] Members that it is given after its definition.
   */
  class(node, isPublic, added = []) {
    const type = /** @type {ts.InterfaceType} */ (this.checker.getTypeAtLocation(node));
    const { name } = type.symbol;
    const statics = this.checker.getTypeOfSymbol(type.symbol);
    const constructors = isPublic ? statics.getConstructSignatures() : [];
    const body = [
      ...constructors.flatMap((it) => this.constructorOverloads(it)),
      ...ownMembers(statics, node).flatMap((it) => this.member(it, "static ")),
      ...ownMembers(type, node).flatMap((it) => this.member(it)),
      ...added,
    ];
    const base = this.baseOf(node)?.name?.text;
    const contracts = ts.getJSDocImplementsTags(node).map((tag) => tag.class.getText());
    // `@mixes` names interfaces with members that JSDoc cannot declare.
    const mixin = tagOn(node, "mixes")?.comment;
    return [
      mixin ? `${isPublic ? "export " : ""}interface ${name} extends ${mixin} {}\n` : "",
      isPublic ? `${commentOn(node)}export ` : "declare ",
      tagOn(node, "abstract") ? "abstract " : "",
      `class ${name}${this.generics(type.typeParameters)}${base ? ` extends ${base}` : ""}`,
      contracts.length > 0 ? ` implements ${contracts}` : "",
      ` {\n${body.join("\n")}\n}`,
    ].join("");
  }

  /** @param {string} file */
  classesOf(file) {
    const published = this.classesAmong(this.exportsOf(file));
    /** @type {(node: ts.ClassDeclaration | undefined) => ts.ClassDeclaration[]} */
    const lineage = (node) => (node ? [...lineage(this.baseOf(node)), node] : []);
    const all = new Set(published.flatMap(lineage));
    return [...all].map((node) => this.class(node, published.includes(node)));
  }

  /**
   * Puts declarations under imports of the types that they name.
   * @param {string} origin
   * @param {string[]} declarations
   */
  file(origin, declarations) {
    const text = declarations.join("\n\n");
    const code = text.replace(/\/\*\*.*?\*\//gs, "");
    // A word before a colon or a bracket is a member's or a parameter's name.
    const wanted = new Set(code.match(/\b\w+\b(?!\??[:(])/g));
    for (const [, name] of code.matchAll(/(?:class|interface) (\w+)/g)) wanted.delete(name);
    const imports = TYPE_MODULES.flatMap((module) => {
      const exported = this.exportsOf(typesPath(module)).map(({ name }) => name);
      const names = exported.filter((name) => wanted.delete(name)).sort();
      const from = `../${module}`.replace("../generated/", "./");
      return names.length > 0 ? `import type { ${names} } from "${from}";` : [];
    });
    // Without an empty export, a declaration file exports even what is not marked.
    return `// From the JSDoc of ${origin}.\n\n${imports.join("\n")}\n\n${text}\n\nexport {};`;
  }
}

function declarationFiles() {
  const classFiles = Object.values(CLASSES).map((file) => path.join(ROOT, file));
  const printer = new DeclarationPrinter([...TYPE_MODULES.map(typesPath), TENSOR, ...classFiles]);
  const classes = Object.entries(CLASSES).map(([name, file]) => [
    `lib/types/generated/${name}.d.ts`,
    printer.file(`the classes that ${file} exports`, printer.classesOf(path.join(ROOT, file))),
  ]);
  return { ...tensorFiles(printer), ...Object.fromEntries(classes) };
}

module.exports = { DeclarationPrinter, declarationFiles };
