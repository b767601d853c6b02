// The graph, as Graphviz draws it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { explain, HEADER, ROOT, run } from "./command.js";

/** The pieces of text that are drawn. A warning is an error. */
function drawn(ptx) {
  const input = explain(ptx, "--format", "dot");
  const layout = JSON.parse(run("sh", ["-c", "dot -Tjson 2>&1"], { input }));
  return [layout, ...layout.objects].flatMap((it) => it._ldraw_ ?? []).flatMap((it) => it.text ?? []);
}

test("a vector load is drawn with its results and their facts", () => {
  const texts = drawn(readFileSync(join(ROOT, "examples/bytes-to-floats.ptx"))).join("\n");
  for (const wanted of [/LoadV2/, /%rs1/, /%rs2/, /0\{8\} \?\{8\}/, /EntryToken/]) assert.match(texts, wanted);
});

test("every function of a file with loops and branches is drawn", () => {
  const texts = drawn(readFileSync(join(ROOT, "tests/ptx/explained.ptx")));
  for (const name of ["from_declarations", "from_places", "several_rules_and_masks"]) assert.ok(texts.includes(name), name);
});

test("a demangled name stays text", () => {
  assert.ok(drawn(`${HEADER}.func _Z1fI1bEvRT_() { ret; }`).includes("void f<b>(b&)"));
});
