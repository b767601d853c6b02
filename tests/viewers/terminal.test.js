// The command on a terminal, which `script` provides.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";

import { PTX_OPT, run } from "./command.js";

const FILE = "examples/bytes-to-floats.ptx";

function onTerminal(words, variables) {
  const env = { PATH: process.env.PATH, TERM: "xterm", PTX_OPT, ...variables };
  return run("script", ["-qec", `stty cols 80 rows 24; "$PTX_OPT" ${words}`, "/dev/null"], { env }).replaceAll("\r", "");
}

test("a terminal gets the same listing in colour, unless NO_COLOR is set", () => {
  const [plain, coloured] = [run(PTX_OPT, ["explain", FILE]), onTerminal(`explain ${FILE}`, {})];
  assert.notEqual(coloured, plain);
  assert.equal(stripVTControlCharacters(coloured), plain);
  assert.equal(onTerminal(`explain ${FILE}`, { NO_COLOR: "1" }), plain);
});

test("many files get a progress bar", (t) => {
  const OUT = mkdtempSync(join(tmpdir(), "ptx-opt-"));
  t.after(() => rmSync(OUT, { recursive: true }));
  assert.match(onTerminal(`${FILE} tests/ptx/explained.ptx --out-dir "$OUT"`, { OUT }), /optimizing .* \d\/2/);
});
