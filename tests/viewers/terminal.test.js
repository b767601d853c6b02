// The listing on a terminal, which `script` provides.

import assert from "node:assert/strict";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";

import { PTX_OPT, run } from "./command.js";

const FILE = "examples/bytes-to-floats.ptx";

function onTerminal(variables) {
  const env = { PATH: process.env.PATH, TERM: "xterm", PTX_OPT, ...variables };
  return run("script", ["-qec", `"$PTX_OPT" explain ${FILE}`, "/dev/null"], { env }).replaceAll("\r", "");
}

test("a terminal gets the same listing in colour, unless NO_COLOR is set", () => {
  const [plain, coloured] = [run(PTX_OPT, ["explain", FILE]), onTerminal({})];
  assert.notEqual(coloured, plain);
  assert.equal(stripVTControlCharacters(coloured), plain);
  assert.equal(onTerminal({ NO_COLOR: "1" }), plain);
});
