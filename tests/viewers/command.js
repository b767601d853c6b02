// Builds and runs the `ptx-opt` of this checkout.

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export const run = (program, args, options) =>
  execFileSync(program, args, { cwd: ROOT, encoding: "utf8", maxBuffer: Infinity, ...options });

// The same build as for the other tests, so that it is made once.
const messages = run("cargo", ["test", "--no-run", "--quiet", "--locked", "--message-format", "json"]);
const artifacts = messages.trim().split("\n").map((line) => JSON.parse(line));
export const PTX_OPT = artifacts.find((it) => it.executable && it.target.name === "ptx-opt" && !it.profile.test).executable;

export const explain = (ptx, ...args) => run(PTX_OPT, ["explain", ...args], { input: ptx });

export const HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n";
