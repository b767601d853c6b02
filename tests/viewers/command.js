// Runs the `ptx-opt` of this checkout.

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export const run = (program, args, options) =>
  execFileSync(program, args, { cwd: ROOT, encoding: "utf8", maxBuffer: Infinity, ...options });

export const PTX_OPT = process.env.PTX_OPT;
if (!PTX_OPT) throw new Error("these tests need a build: run them with `python3 tests/run.py --viewers`");

export const explain = (ptx, ...args) => run(PTX_OPT, ["explain", ...args], { input: ptx });

export const HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n";
