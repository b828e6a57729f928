"use strict";
// What each kind of column becomes.

const { data } = require("../../lib");
const { failure } = require("../support/errors");
const { scratchFile } = require("./files");

const saved = scratchFile();
const read = (contents, options) => data.readCsv(saved(contents), options);

/** Reads cells as the column "x", beside one of numbers. */
function column(cells, options) {
  const contents = `x,n\n${cells.map((cell) => `"${cell}",1\n`).join("")}`;
  const { tensor, categories } = read(contents, options);
  return { values: tensor.val().map(([x]) => x), dtype: tensor.dtype, names: categories.x };
}

// prettier-ignore
test.each([
  [["16777216", "0.5"], {}, { values: [2 ** 24, 0.5], dtype: "float32" }],
  [["-16777217", "0.1"], {}, { values: [-16777217, 0.1], dtype: "float64" }],
  [["1700000001.5"], {}, { values: [1700000001.5], dtype: "float64" }],
  [["1", "NA"], { missing: 999999999 }, { values: [1, 999999999], dtype: "float64" }],
  [["16777217"], { dtype: "float32" }, { values: [2 ** 24], dtype: "float32" }],
  [["True", "FALSE", "true"], {}, { values: [1, 0, 1], names: undefined }],
  [["None", "True"], { missing: -1 }, { values: [-1, 1], names: undefined }],
  [["pear", "Plum", "fig", "pear"], {}, { values: [2, 0, 1, 2], names: ["Plum", "fig", "pear"] }],
  [["", "b", "NA", "a"], { missing: -1 }, { values: [-1, 1, -1, 0], names: ["a", "b"] }],
  [["None", "Some", "-"], { missing: -1 }, { values: [1, 2, 0], names: ["-", "None", "Some"] }],
  [["caf\u00e9", "cafe\u0301"], {}, { values: [0, 0], names: ["caf\u00e9"] }],
  [["true", "maybe"], {}, { values: [1, 0], names: ["maybe", "true"] }],
  [["2nd", "1st", "18-24", "4WD"], {}, { values: [2, 1, 0, 3] }],
  [["a", "NA"], { categories: { x: ["z", "NA", "a"] } }, { values: [2, 1], names: ["z", "NA", "a"] }],
  [["7", "3+", "007"], { categories: { x: true } }, { values: [2, 1, 0], names: ["007", "3+", "7"] }],
  [["1969-12-31", "2024-02-29", "1970-02"], {}, { values: [-1, 19782, 31], dtype: "float32" }],
  [["0001-01-01", "1970/1/2", "3 Jan 1970", "January 4, 1970"], {}, { values: [-719162, 1, 2, 3] }],
  [["1970-01-02 06:00", "1970-01-02T00:00:00-12:00", "1/13/1970 6:00 PM"], {}, { values: [1.25, 1.5, 12.75] }],
  [["2024-01-01T00:00:01Z"], {}, { values: [1704067201 / 86400], dtype: "float64" }],
  [["01/02/1970", "13/01/1970"], {}, { values: [31, 12] }],
  [["01/02/1970", "01/13/1970"], {}, { values: [1, 12] }],
])("%j with %j", (cells, options, expected) => {
  expect(column(cells, options)).toMatchObject(expected);
});

test.each([
  [["1", "4O"], {}, /row 3, column 1 \("x"\): "4O" is not a number/],
  [["None", "4O", "1"], {}, /row 3, column 1 \("x"\): "4O" is not a number, as "1" in row 4 is/],
  [["true", "0"], {}, /row 2, .*"true" is not a number/],
  [["soon", "2024-01-01"], {}, /row 2, .*"soon" is not a date/],
  [["2024-01-01", "soon"], {}, /row 3, .*"soon" is not a date/],
  [["2023-02-29"], {}, /row 2, .*is not a date/],
  [["2023-02-28 25:00"], {}, /row 2, .*is not a date/],
  [["01/01/2024", "01/02/2024"], {}, /row 3, .*"01\/02\/2024" could have its day or its month/],
  [["13/01/2024", "01/13/2024"], {}, /row 3, .*is not a date with the day first/],
  [["fig", ""], {}, /row 3, .*the cell is empty/],
  [["fig", "NA"], {}, /row 3, .*"NA" .* the option missing/],
  [["fig", "kiwi"], { categories: { x: ["fig"] } }, /row 3, .*"kiwi" is not among/],
  [["9007199254740993"], {}, /row 2, .*fits no dtype/],
  [["2024-01-01"], { dtype: "float16" }, /does not fit float16/],
  [["2024-01-01 12:00"], { dtype: "int32" }, /does not fit int32/],
  ...["5%", "$1,200.50", "(5)", "3 €", "12 kg", "1 234", "12:30", "1/2/24", "5-Jan", "inf"].map(
    (cell) => [[cell], {}, /row 2, column 1 \("x"\): .* in a form that is read/],
  ),
])("%j with %j is refused", (cells, options, message) => {
  expect(() => column(cells, options)).toThrow(failure("FILE", message));
});

test("two columns of text cannot share a name", () => {
  expect(() => read("a,a,n\nx,y,1\n")).toThrow(failure("FILE", /row 1, column 2 \("a"\): two/));
});

describe("an unnamed first column", () => {
  // prettier-ignore
  test.each([
    ["pandas' index", ",a,b\n0,5,6\n1,7,8\n", [0, 1]],
    ["a shuffled index", ",a,b\n812,5,6\n3,7,8\n", [812, 3]],
    ["an index that was read back", "Unnamed: 0,a,b\n0,5,6\n1,7,8\n", [0, 1]],
    ["an index that was saved twice", ",Unnamed: 0,a,b\n0,4,5,6\n1,9,7,8\n", [0, 1]],
    ["an index between tabs", "\ta\tb\n0\t5\t6\n1\t7\t8\n", [0, 1]],
    ["an aligned index", "   a  b\n0  5  6\n1  7  8\n", [0, 1]],
    ["write.csv's names", '"","a","b"\n"Fiat 128",5,6\n"Valiant",7,8\n', ["Fiat 128", "Valiant"]],
    ["write.table's numbers", '"a" "b"\n"4" 5 6\n"9" 7 8\n', [4, 9]],
    ["write.table's bare names", "a\tb\nx\t5\t6\ny\t7\t8\n", ["x", "y"]],
  ])("of %s is left out", (_, contents, index) => {
    for (const header of [undefined, true]) {
      const { tensor, ...rest } = read(contents, { header });
      expect(rest).toEqual({ columns: ["a", "b"], categories: {}, index });
      expect(tensor.val()).toEqual([[5, 6], [7, 8]]);
    }
  });

  test.each([
    ["starts again", ",a\n0,5\n1,6\n0,7\n", ["a"]],
    ["stands beside numbered columns", ",0,1\n0,5,6\n1,7,8\n", ["0", "1"]],
    ["stands beside text alone", ",a\n0,x\n1,y\n", ["a"]],
  ])("that %s is left out", (_, contents, columns) => {
    expect(read(contents).columns).toEqual(columns);
  });

  test.each([
    [",a\n0.5,1\n1.5,2\n", {}, [0.5, 1.5]],
    [",a\n7,1\n7,2\n", {}, [7, 7]],
    [",a\nx,1\nx,2\n", {}, [0, 0]],
    [",a\n1970-01-02,1\n1970-01-03,2\n", {}, [1, 2]],
    [",a\n0,1\n1,2\n", { columns: [0, 1] }, [0, 1]],
  ])("is data in %j with %j", (contents, options, values) => {
    const { columns, tensor, index } = read(contents, options);
    expect([columns, tensor.val().map(([x]) => x), index]).toEqual([["", "a"], values, undefined]);
  });

  test.each(["a,b\n10,20,30\n40,50,60\n", "a\n1,5\n2,25\n", '"a" "b"\n"0.5" 1 2\n'])(
    "is not presumed in %j",
    (contents) => expect(() => read(contents)).toThrow(failure("FILE", /row 2, .* not the header/)),
  );
});

describe("a first row of text", () => {
  test.each([
    ["kind\npear\nfig\npear\n", ["kind"], 3],
    ["name,city\nAnn Lee,Rome\nBo Wu,Oslo\n", ["name", "city"], 2],
    ["full name\nAnn Lee\nBo Wu\n", ["full name"], 2],
    ["name   city\nAnn    Rome\nBo     Oslo\n", ["name", "city"], 2],
    ['"kind" "town"\n"1" "fig" "Rome"\n"2" "fig" "Oslo"\n', ["kind", "town"], 2],
    ["Report\nday,sold\n2024-01-01,true\n", ["day", "sold"], 1],
    ["day\n2024-01-01 12:00\n2024-01-02 13:00\n", ["day"], 2],
  ])("is the header of %j", (contents, columns, rows) => {
    const table = read(contents);
    expect([table.columns, table.tensor.shape[0]]).toEqual([columns, rows]);
  });

  test.each([
    "Ann,Rome\nBo,Oslo\n",
    "fig\npear\npear\nfig\n",
    "fig,1\npear,2\n",
    "fig,NA\npear,2\n",
    "2024-01-01,true\n2024-01-02,false\n",
  ])("is not presumed to be the header of %j", (contents) => {
    expect(() => read(contents)).toThrow(failure("FILE", /row 1, .*header: false/));
    const { tensor } = read(contents, { header: false, missing: 0 });
    expect(tensor.shape[0]).toBe(contents.split("\n").length - 1);
  });
});
