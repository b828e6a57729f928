"use strict";
// What LLVM's tools see in each prebuilt addon. For macOS, nothing here can do more.

const fs = require("node:fs");
const path = require("node:path");

const { TARGETS } = require("../../scripts/build-zig");
const { succeed } = require("../support/checkout");
const { verifySignature } = require("./signature");

const { installed, tarball } = JSON.parse(process.env.INSTALLED);
const ENTRY_POINTS = ["napi_register_module_v1", "node_api_module_get_api_version_v1"];

const addonOf = (platform) => path.join(installed, "prebuilds", platform, "catniff.node");
const targetsOn = (system) => Object.keys(TARGETS).filter((name) => name.startsWith(system));
const inspect = (platform, ...command) => succeed([...command, addonOf(platform)]);

/** The first group of each match, once, in order. There must be some. */
function all(pattern, text) {
  const found = new Set([...text.matchAll(pattern)].map(([, group]) => group));
  if (found.size === 0) throw new Error(`Nothing matches ${pattern} in:\n${text.slice(0, 2000)}`);
  return [...found].sort();
}

const except = (pattern, names) => names.filter((name) => !pattern.test(name));

test("the tarball is under 15 MB", () => {
  expect(fs.statSync(tarball).size).toBeLessThan(15e6);
});

describe.each(targetsOn("linux"))("%s", (platform) => {
  const isMusl = platform.endsWith("musl");
  const symbols = (kind) => all(/(\S+)$/gm, inspect(platform, "llvm-nm", "--dynamic", kind));

  test("is a stripped library for its processor, which stays loaded", () => {
    const elf = inspect(platform, "llvm-readelf", "--file-header", "--dynamic", "--sections");
    expect(elf).toMatch(platform.includes("arm64") ? /Machine: +AArch64/ : /Machine: .*X86-64/);
    expect(elf).toMatch(/\(FLAGS_1\).*NODELETE/);
    // glibc before 2.36, and musl before 1.2.4, cannot read packed relocations.
    expect(elf).not.toMatch(/\.symtab|\.debug_|\(RELR\)|\(TEXTREL\)|\(R(UN)?PATH\)/);
  });

  test("has no executable stack, and suits the system's largest pages", () => {
    const segments = inspect(platform, "llvm-readelf", "--program-headers");
    expect(segments).toMatch(/GNU_STACK.* RW +0x/);
    const alignments = all(/^ +LOAD .* (0x\w+)$/gm, segments).map(Number);
    const page = platform.includes("arm64") ? 65536 : 4096;
    expect(Math.min(...alignments)).toBeGreaterThanOrEqual(page);
  });

  test("exports only the Node-API entry points", () => {
    expect(symbols("--defined-only")).toEqual(ENTRY_POINTS);
  });

  test("needs only the C library", () => {
    const needed = all(/\(NEEDED\).*\[(.*)\]/g, inspect(platform, "llvm-readelf", "--dynamic"));
    const allowed = isMusl ? /^libc\.so$/ : /^(lib(c|m|dl|pthread)\.so\.\d|ld-linux.*)$/;
    expect(except(allowed, needed)).toEqual([]);
  });

  if (isMusl) return;
  test("imports only Node-API, and what glibc 2.28 has", () => {
    // The linker gives no version to a symbol that this glibc lacks.
    const allowed = /^napi_|@GLIBC_2\.(1?\d|2[0-8])(\.\d+)?$/;
    expect(except(allowed, symbols("--undefined-only"))).toEqual([]);
  });
});

describe("win32-x64", () => {
  const read = (option) => inspect("win32-x64", "llvm-readobj", option);

  test("is a DLL for x86-64, which loads at any address", () => {
    const headers = read("--file-headers");
    for (const word of ["MACHINE_AMD64", "IMAGE_FILE_DLL", "DYNAMIC_BASE", "NX_COMPAT"])
      expect(headers).toContain(word);
  });

  test("exports only the Node-API entry points", () => {
    expect(all(/Name: (\S+)/g, read("--coff-exports"))).toEqual(ENTRY_POINTS);
  });

  test("imports only from Windows itself: not from node.exe, nor from MinGW's runtime", () => {
    const libraries = all(/Name: (\S+)/g, read("--coff-imports"));
    expect(except(/^(kernel32|api-ms-win-(crt|core)-[\w-]+)\.dll$/i, libraries)).toEqual([]);
  });
});

describe.each(targetsOn("darwin"))("%s", (platform) => {
  const objdump = (...options) => inspect(platform, "llvm-objdump", "--macho", ...options);

  test("is a library for its processor, and for macOS 11", () => {
    const processor = platform.endsWith("arm64") ? "ARM64" : "X86_64";
    expect(objdump("--private-header")).toMatch(
      new RegExp(`MH_MAGIC_64 +${processor} +ALL .* (DYLIB|BUNDLE) `),
    );
    expect(all(/platform macos\s+sdk \S+\s+minos (\S+)/g, objdump("--private-headers"))).toEqual([
      "11.0",
    ]);
  });

  test("has room after its header for an application's own signature", () => {
    const headers = objdump("--private-headers");
    const [commandBytes] = all(/^MH_MAGIC_64 .* (?:DYLIB|BUNDLE) +\d+ +(\d+)/gm, headers);
    const [codeStart] = all(/sectname __text\s[^]*?offset (\d+)/g, headers);
    expect(codeStart - commandBytes).toBeGreaterThan(1024);
  });

  test("exports only the Node-API entry points", () => {
    const names = all(/^0x\w+ +_(\S+)/gm, objdump("--exports-trie"));
    // The linker's own.
    expect(except(/^(_mh_dylib_header|__dso_handle)$/, names)).toEqual(ENTRY_POINTS);
  });

  test("needs only libSystem, and takes only Node-API from the program", () => {
    const libraries = all(
      /LC_\w*(?:LOAD|REEXPORT)\w*_DYLIB\s+cmdsize \d+\s+name (\S+)/g,
      objdump("--private-headers"),
    );
    expect(libraries).toEqual(["/usr/lib/libSystem.B.dylib"]);
    // The linker leaves any symbol that libSystem lacks to be looked up in the flat namespace.
    const imports = all(/^__\w+ .* (\S+ +\S+)$/gm, objdump("--bind", "--lazy-bind"));
    const allowed = /^libSystem |^flat-namespace +_napi_/;
    expect(except(allowed, imports)).toEqual([]);
  });

  // Intel's Macs need no signature.
  if (!platform.endsWith("arm64")) return;
  test("has a valid signature, which one changed bit would break", () => {
    const [start] = all(
      /LC_CODE_SIGNATURE\s+cmdsize \d+\s+dataoff (\d+)/g,
      objdump("--private-headers"),
    );
    const file = fs.readFileSync(addonOf(platform));
    verifySignature(file, Number(start));
    file[start - 1] ^= 1;
    expect(() => verifySignature(file, Number(start))).toThrow("differs at page");
  });
});
