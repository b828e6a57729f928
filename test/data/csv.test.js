"use strict";

const { data } = require("../../lib");
const { failure } = require("../support/errors");
const { randomStream } = require("../support/values");
const { scratchFile } = require("./files");

const saved = scratchFile();

function read(contents, options) {
  const { columns, tensor } = data.readCsv(saved(contents), { dtype: "float64", ...options });
  return [columns, ...tensor.val()];
}

const CLEAN = "id,größe,price\n1,1.234,1250.5\n2,-0.5,3\n";
const TABLE = [
  ["id", "größe", "price"],
  [1, 1.234, 1250.5],
  [2, -0.5, 3],
];
const GERMAN = CLEAN.replaceAll(",", ";").replaceAll(".", ",");
const utf16 = (text) => Buffer.from(text, "utf16le");

test("a table is float32 by default", () => {
  const { tensor } = data.readCsv(saved(CLEAN));
  expect([tensor.dtype, tensor.shape]).toEqual(["float32", [2, 3]]);
  expect([...tensor.value]).toEqual(TABLE.slice(1).flat().map(Math.fround));
});

test.each([
  ["a BOM", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR", CLEAN.replaceAll("\n", "\r")],
  ["mixed line ends, and none at the end", CLEAN.replace("\n", "\r\n").trim()],
  ["semicolons", CLEAN.replaceAll(",", ";")],
  ["semicolons and decimal commas", GERMAN],
  ["tabs and decimal commas", GERMAN.replaceAll(";", "\t")],
  ["bars", CLEAN.replaceAll(",", " | ")],
  ["quotes", CLEAN.replace(/[^,\n]+/g, ' "$&" ')],
  ["quoted decimal commas", GERMAN.replace(/[^;\n]+/g, '"$&"').replaceAll(";", ",")],
  ["thousands", CLEAN.replace("1250.5", '"1,250.5"')],
  ["German thousands", GERMAN.replace("1250", "1.250")],
  ["French thousands", GERMAN.replace("1250", "1\u202f250")],
  ["signs and exponents", CLEAN.replace("-0.5", "\u2212.5").replace(",3", ",+0.3E1")],
  ["blank rows", `\n${CLEAN.replaceAll("\n", "\n\n  \n")}`],
  ["empty rows around it", `,,\n${CLEAN},,\n,,\n`],
  ["commas and tabs", CLEAN.replaceAll(",", ",\t")],
  [
    "commas and spaces, under a title of as many words",
    `My own table\n${CLEAN.replaceAll(",", ", ")}`,
  ],
  ["single spaces", CLEAN.replaceAll(",", " ")],
  ["aligned columns", CLEAN.replace(/([^,\n]+),?/g, (_, cell) => cell.padStart(9))],
  ["tabs and spaces for alignment", "id\t\tgröße  price \n1\t1.234\t\t1250.5\n2 \t-0.5\t3\n"],
  ["spaces and decimal commas", GERMAN.replaceAll(";", "  ")],
  ["a title", `The 12" report, 2024\n\n${CLEAN}`],
  ["padded titles", `Report;;\nYear;2024;\n;;\n${GERMAN}`],
  ["a title with more commas than the table", `One, two, three, four\n${GERMAN}`],
  ["Excel's separator line", `sep=;\n${GERMAN}`],
  ["empty columns around it", CLEAN.replace(/.+/g, ",$&,,")],
])("a file with %s reads as the clean one does", (_, contents) => {
  expect(read(contents)).toEqual(TABLE);
});

// prettier-ignore
test.each([
  ["a\n1.5\n\n2\n", {}, [["a"], [1.5], [2]]],
  ["a,b\n", {}, [["a", "b"]]],
  ["a,b\n1.234,2.345\n", {}, [["a", "b"], [1.234, 2.345]]],
  ["a,b\n1,2\n,\n5,6\n,\n", { missing: -1 }, [["a", "b"], [1, 2], [-1, -1], [5, 6], [-1, -1]]],
  ["a\tb\n\t\n5\t6\n", { missing: -1 }, [["a", "b"], [-1, -1], [5, 6]]],
  ["a,b\n1,2\n,\n5,6\n", { missing: -1, maxRows: 2 }, [["a", "b"], [1, 2], [-1, -1]]],
  ["1,2,3\t5\t7,8\n4,5,6\t3\t9\n", { columns: [1], header: false }, [["1"], [5], [3]]],
  ["5\t10,20,30\n3\t40,50,60\n", { columns: [0], header: false }, [["0"], [5], [3]]],
  ["a   b\n 1  2\n", { delimiter: " " }, [["a", "b"], [1, 2]]],
  ["a b c\n1  3\n", { delimiter: " ", missing: 0 }, [["a", "b", "c"], [1, 0, 3]]],
  ['"in cm"  b\n1   2\n', {}, [["in cm", "b"], [1, 2]]],
  ['18.0   8\t"ford torino"\n15.5   6\t"amc"\n', { header: false }, [["0", "1", "2"], [18, 8, 1], [15.5, 6, 0]]],
  ["a b\n1.234 2.345\n", {}, [["a", "b"], [1.234, 2.345]]],
  ["in cm\n1\n2\n", {}, [["in cm"], [1], [2]]],
  ["label,0,1\n7,8,9\n", {}, [["label", "0", "1"], [7, 8, 9]]],
  ['"a, ""x""\nin cm",b\n1,2\n', {}, [['a, "x"\nin cm', "b"], [1, 2]]],
  ["1,5;2\n3;4\n", { header: false }, [["0", "1"], [1.5, 2], [3, 4]]],
  ["2023,2024\n1,2\n", { header: true }, [["2023", "2024"], [1, 2]]],
  ["Report\n\na\n1\n", { skipRows: 1 }, [["a"], [1]]],
  ["a,b\ncm,kg\n1,2\n", { skipRows: 2, header: false }, [["0", "1"], [1, 2]]],
  ["a,b\n1,2\nSource: us\n", { maxRows: 1 }, [["a", "b"], [1, 2]]],
  ["a\n1,5\n", { delimiter: ";" }, [["a"], [1.5]]],
  ["a b\n1 234\n", { delimiter: " " }, [["a", "b"], [1, 234]]],
  ["a;b\n1.234;1,234\n", { decimal: "," }, [["a", "b"], [1234, 1.234]]],
  ["a;b\n1.234;1,234\n", { decimal: "." }, [["a", "b"], [1.234, 1234]]],
  ["a,b\n1,\nNA,2\n", { missing: NaN }, [["a", "b"], [1, NaN], [NaN, 2]]],
  ['a\n""\n2\n', { missing: -1, dtype: "int8" }, [["a"], [-1], [2]]],
  ["who,a,b\nAnn; Bo,1,2\n", { columns: ["b", 1] }, [["b", "a"], [2, 1]]],
  ["a\n0\n255.0\n", { dtype: "uint8" }, [["a"], [0], [255]]],
  ["a\n65504\n0.1\n", { dtype: "float16" }, [["a"], [65504], [0.0999755859375]]],
  [Buffer.from("é\x80\n1\n", "latin1"), { encoding: "windows-1252" }, [["é€"], [1]]],
  [utf16(`\ufeff${CLEAN}`), {}, TABLE],
  [utf16(CLEAN), { encoding: "utf-16le" }, TABLE],
  [utf16(`\ufeff${CLEAN}`).swap16(), {}, TABLE],
])("%j reads with %j", (contents, options, expected) => {
  expect(read(contents, options)).toEqual(expected);
});

test("the decimal mark can show itself only at the end of a long file", () => {
  const rows = read(`a;b\n${"1,234;7\n".repeat(500)}0,5;7\n`);
  expect([rows.length, rows[1], rows.at(-1)]).toEqual([502, [1.234, 7], [0.5, 7]]);
});

test.each([
  ["a,b\n1,\n", {}, /row 2, column 2 \("b"\): the cell is empty/],
  ['a\n1\n""\n', {}, /row 3, column 1 \("a"\): the cell is empty/],
  ["Title\r\n\r\na,b\r\n1,2\r\n\r\n3,x\r\n", {}, /row 6, column 2 \("b"\): "x" is not a number/],
  ["a,b\nn/a,n/a\n1,2\n", {}, /row 2, column 1 \("a"\): "n\/a" is not a number/],
  ["a,b\ncm,kg\n1,2\n", { missing: 0 }, /row 2, column 1 \("a"\): "cm" is not a number/],
  ...["0x10", "12abc", "Infinity", "1_000", "5%", "1.2.3", "1 234", "2024-01-02"].map((cell) => [
    `a,b\n1,2\n3,${cell}\n`,
    {},
    /row 3, column 2 \("b"\): ".+" is not a number/,
  ]),
  ["a,b\n1,2\n3\n", { missing: 0 }, /row 3, column 2 \("b"\): .* has 2 cells, but this row has 1/],
  ["a,b\n1,2\n3,4,5\n", {}, /row 3, column 3: .* has 2 cells, but this row has 3/],
  ["a,b\nx,y,z\n", { header: true }, /row 2, column 3: .* but this row has 3/],
  ["a,b\n1,2\n,\n5,6\n", {}, /row 3, column 1 \("a"\): the cell is empty/],
  ["a  b  c\n1  2  3\n4     6\n7  8  9\n", { missing: 0 }, /row 3, .* but this row has 2/],
  ["a,b\n1,5,2,5\n", {}, /row 2, column 3: this row has 4 cells, but row 1 has only 2/],
  ["a\n1,5\n", {}, /row 2, column 2: .*delimiter: ";"/],
  [`,a\n${",1\n".repeat(200)}2,1\n`, {}, /row 202, column 1: "2" is to the left of the table/],
  ["1,2\n3,4\n", {}, /row 1, column 1: expected a header.*header: false/],
  ["NA,2\n3,4\n", {}, /row 1, column 2: expected a header/],
  ["a;b\n1.234;5\n", {}, /row 2, column 1 \("a"\): "1.234" is ambiguous/],
  ['a,b\n5,"1,234"\n', {}, /row 2, column 2 \("b"\): "1,234" is ambiguous/],
  ["a;b\n1,5;2.5\n", {}, /row 2, column 2 \("b"\): .*whose decimal mark is ","/],
  ['a,b\n1,2\n\n3,"4\n5,6\n', {}, /row 4, column 2: a quote is never closed/],
  ["who,a\nAnn,1\nTotal,1\n", { columns: ["a"] }, /row 3, column 1 \("who"\): .*maxRows: 1/],
  ["a\n256\n", { dtype: "uint8" }, /row 2, column 1 \("a"\): "256" does not fit uint8/],
  ["a\n1.5\n", { dtype: "int32" }, /does not fit int32/],
  ["a\n65520\n", { dtype: "float16" }, /does not fit float16/],
  ["a\n1e39\n", { dtype: "float32" }, /does not fit float32/],
  ["a\n1e999\n", {}, /does not fit float64/],
  ["\n\n", {}, /ends before any table/],
  [utf16("a,b\n1,2\n"), {}, /row 1, column 1: .*encoding, such as "utf-16le"/],
  [Buffer.from("a,b\n1,é\n", "latin1"), {}, /row 2, column 2.*encoding, such as .*"windows-1252"/],
])("a file that could be misread is refused (%#)", (contents, options, message) => {
  expect(() => read(contents, options)).toThrow(failure("FILE", message));
});

test.each([
  [{ columns: ["c"] }, "VALUE", /no column "c" among "a", "b", "b"/],
  [{ columns: [3] }, "VALUE", /no column 3/],
  [{ columns: ["b"] }, "VALUE", /several columns are named "b"/],
  [{ columns: "a" }, "TYPE", /columns must be an array/],
  [{ dtype: "int64" }, "TYPE", /not a dtype/],
  [{ dtype: "uint8", missing: NaN }, "VALUE", /does not fit uint8/],
  [{ delimiter: "" }, "VALUE", /delimiter must be one character/],
  [{ decimal: ";" }, "VALUE", /decimal/],
  [{ header: 1 }, "VALUE", /header/],
  [{ skipRows: -1 }, "VALUE", /skipRows/],
  [{ maxRows: 0.5 }, "VALUE", /maxRows/],
  [{ categories: ["a"] }, "VALUE", /categories/],
  [{ categories: { a: ["x", "x"] } }, "VALUE", /categories/],
  [{ categories: { c: true } }, "VALUE", /no column "c"/],
  [{ skip_rows: 1 }, "TYPE", /use skipRows/],
  [{ encoding: "morse" }, "VALUE", /encoding/],
])("the options %j are refused", (options, kind, message) => {
  expect(() => read("a,b,b\n1,2,3\n", options)).toThrow(failure(kind, message));
});

test("any jumble gives a table of finite numbers, or an error that names a cell", () => {
  const next = randomStream(Number(process.env.TEST_SEED ?? 1));
  const pieces = [...'1205,,;;.\n\n\n\r\t" -ea', "234", "NA", "\0"];
  const jumble = () =>
    Array.from({ length: next() * 16 }, () => pieces[(next() * pieces.length) | 0]);
  const outcomes = new Set();
  for (let round = 0; round < 400 * Number(process.env.TEST_EFFORT ?? 1); round++) {
    let rows;
    try {
      rows = read(["", "a\n", "a;b\n"][round % 3] + jumble().join("")).slice(1);
    } catch (error) {
      expect(error).toEqual(failure("FILE", /row [1-9]\d*, column [1-9]/));
    }
    if (rows) expect(rows.flat().every(Number.isFinite)).toBe(true);
    outcomes.add(rows ? "read" : "refused");
  }
  expect(outcomes.size).toBe(2);
});
