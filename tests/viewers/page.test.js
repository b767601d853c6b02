// The HTML page, in headless Chromium.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { explain, HEADER, ROOT, run } from "./command.js";

const SAMPLE = readFileSync(join(ROOT, "tests/ptx/explained.ptx"), "utf8");
const LOOPS = readFileSync(join(ROOT, "tests/viewers/loops.ptx"), "utf8");

const folder = mkdtempSync(join(tmpdir(), "ptx-opt-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? run("which", ["chromium"]).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Every test also fails if the page throws, logs, or asks for anything but itself. */
async function open(t, html, options = {}) {
  const path = join(mkdtempSync(join(folder, "page-")), "page.html");
  writeFileSync(path, html);
  const [page, faults] = [await browser.newPage({ viewport: { width: 1400, height: 800 }, ...options }), []];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(pathToFileURL(path).href);
  return page;
}

const html = (ptx, ...args) => explain(ptx, "--format", "html", ...args);
const row = (page, line) => page.locator(`.row:has(> .number:text-is("${line}"))`);
const register = (page, line, name) => row(page, line).locator(".side").first().locator(`.register:text-is("${name}")`);
const linesWith = async (page, selector) => (await page.locator(`.row:has(${selector}) > .number`).allTextContents()).map(Number);

async function choose(page, name) {
  await page.locator("#functions a", { hasText: name }).click();
  await page.locator("#summary h2", { hasText: name }).waitFor();
}

test("a change has its old and new text side by side, and its reason", async (t) => {
  const page = await open(t, html(SAMPLE));
  await choose(page, "several_rules_and_masks");
  const [before, after] = await row(page, 59).locator(".side").all();
  assert.match(await before.textContent(), /^div\.s32 half, half, 8;/);
  assert.match(await after.textContent(), /^shr\.u32 half, /);
  const [left, right] = [await before.boundingBox(), await after.boundingBox()];
  assert.ok(left.y === right.y && left.x + left.width <= right.x + 1);
  assert.match(await row(page, 59).locator(".note").last().textContent(), /^ashr-non-negative .*shr\.u32, line 58$/);
});

test("a strip shows the known bits, the highest first", async (t) => {
  const page = await open(t, html(SAMPLE));
  const result = row(page, 13).locator(".result").first();
  assert.match(await result.getAttribute("title"), /^t: bits 0\{25\} \?\{7\}, range 0\.\.127/);
  const background = await result.locator(".strip").evaluate((strip) => strip.style.cssText);
  assert.match(background, /var\(--zero\).* 0 78\.125%, var\(--unknown\) 0 100%/);
});

test("hovering lights the definitions and uses of one value, not of its register", async (t) => {
  const page = await open(t, html(SAMPLE));
  await choose(page, "from_places");
  await register(page, 43, "low").hover();
  assert.deepEqual([await linesWith(page, ".lit-definition"), await linesWith(page, ".lit-use")], [[42], [43]]);
  await register(page, 42, "i").hover();
  assert.deepEqual([await linesWith(page, ".lit-definition"), await linesWith(page, ".lit-use")], [[40, 44], [42, 44]]);
  assert.match(await page.textContent("#status"), /^i: written on lines: 40, 44;/);
  await page.hover("#file");
  assert.equal(await page.locator(".lit-definition, .lit-use").count(), 0);
});

test("a register and an origin lead to their lines", async (t) => {
  const page = await open(t, html(SAMPLE));
  await register(page, 20, "lane").click();
  assert.equal(await page.textContent(".target > .number"), "16");
  await row(page, 14).locator(".origin a").click();
  assert.equal(await page.textContent(".target > .number"), "13");
});

test("functions can be found by name, and rows cut to the changes", async (t) => {
  const page = await open(t, html(SAMPLE));
  await page.fill("#filter", "FROM_");
  assert.deepEqual(await page.locator("#functions a:visible > :first-child").allTextContents(), ["from_declarations", "from_places"]);
  await page.check("#changes-only");
  assert.deepEqual(await linesWith(page, ".side"), [12, 14, 16, 19, 20]);
});

for (const colorScheme of ["light", "dark"]) {
  test(`the gutter shows loops and heat by number and by shape, in ${colorScheme}`, async (t) => {
    const page = await open(t, html(LOOPS), { colorScheme });
    const gutters = [];
    for (const line of [15, 22, 26, 32]) {
      const runs = row(page, line).locator(".runs");
      const share = await runs.evaluate((it) => Math.round(parseFloat(it.style.getPropertyValue("--share"))));
      gutters.push([await runs.innerText(), share, await row(page, line).locator(".bar:visible").count()]);
    }
    assert.deepEqual(gutters, [["1", 20, 0], ["4", 46, 1], ["32", 100, 2], ["cold", 3, 1]]);
    const marks = ["loop 1, depth 1: lines 20..36, runs 4", "loop 2, depth 2: lines 24..29, runs 32", "end of loop 2", "end of loop 1"];
    assert.deepEqual(await page.locator(".loop-start, .loop-end").allTextContents(), marks);
    assert.equal(await page.locator("#estimate:visible").count(), 1);

    const luminances = await page.evaluate(() =>
      ["--ink", "--heat"].map((name) => {
        const hex = getComputedStyle(document.body).getPropertyValue(name);
        const [red, green, blue] = hex.match(/\w\w/g).map((it) => ((parseInt(it, 16) / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
      }),
    );
    assert.ok(Math.max(...luminances) / Math.min(...luminances) >= 4.5, "the contrast of a number on its bar");
  });
}

test("the page opens on the hottest change of the first function that has one, and steps through the others", async (t) => {
  const page = await open(t, html(LOOPS));
  const selected = async () => Number(await page.textContent(".target > .number"));
  assert.equal(await page.textContent("#summary h2"), "nested");
  const lines = [await selected()];
  for (let step = 0; step < 4; step++) {
    await page.keyboard.press("n");
    lines.push(await selected());
  }
  assert.deepEqual(lines, [25, 20, 21, 16, 25]);
  await page.click("#previous");
  assert.deepEqual([await selected(), await page.textContent("#step")], [16, "Change 4 of 4, hottest first"]);
  await page.locator("#filter").press("n");
  assert.equal(await selected(), 16);

  await page.fill("#filter", "");
  await choose(page, "stays");
  assert.deepEqual([await page.textContent("#step"), await page.isDisabled("#next"), await page.isVisible("#estimate")], ["No changes", true, false]);
});

test("a hot change far down a long function is in view", async (t) => {
  const filler = `// ${"It wraps, so a chunk is taller than is assumed before it is built. ".repeat(3)}\n`.repeat(2000);
  const page = await open(t, html(LOOPS.replace("ROW:", `${filler}ROW:`).replace("NEXT:", `NEXT:\n${filler}`)));
  await page.evaluate(() => new Promise((done) => setTimeout(done, 300)));
  assert.equal(await page.textContent(".target > .number"), "2025");
  const { y, height } = await page.locator(".target").boundingBox();
  assert.ok(y > 100 && y + height < 750, `${y}`);
});

for (const width of [1400, 800, 360]) {
  test(`ranges, bits and constants are whole in a window ${width} pixels wide`, async (t) => {
    const page = await open(t, html(LOOPS, "--function", "wide"), { viewport: { width, height: 800 } });
    assert.equal(await row(page, 44).locator(".range").first().textContent(), "-0x4000000000000000..0x3fffffffffffffff");
    assert.match(await row(page, 49).textContent(), /0b(01){20};/);
    await register(page, 46, "y").hover();
    assert.match(await page.textContent("#status"), /bits (0\?){32}, range/);
    const cut = await page.locator("main, footer, .range, .result, #listing .side").evaluateAll((all) =>
      all.filter((it) => it.scrollWidth > it.clientWidth || it.getBoundingClientRect().right > innerWidth).map((it) => it.textContent),
    );
    assert.deepEqual(cut, []);
  });
}

test("each copy of a cloned instruction has its own fate", async (t) => {
  // The copies are put into the page's data, so that the test does not depend on when a pass clones.
  const withCopies = html(LOOPS, "--function", "nested").replace(/(?<=id="function-0">).*(?=<\/script>)/, (text) => {
    const body = JSON.parse(text);
    const [mask, store] = [25, 26].map((line) => body.rows.find((it) => it[0] === line));
    mask[5].push([1, false, [[null, [], []]]]);
    store[5].push([1, true, []]);
    store[6].push([1, "dead-code", "nothing uses it", []]);
    return JSON.stringify(body);
  });
  const page = await open(t, withCopies);
  assert.deepEqual(await row(page, 25).locator(".fate").allTextContents(), ["original: removed", "copy 1: and.b32 byte, byte, 255;"]);
  assert.deepEqual(await row(page, 26).locator(".fate").allTextContents(), ["st.volatile.u32 [p+12], byte;", "copy 1: removed"]);
  assert.equal(await row(page, 26).locator(".note").textContent(), "in copy 1: dead-code nothing uses it");
});

test("a hint opens to its flags", async (t) => {
  const page = await open(t, html(readFileSync(join(ROOT, "examples/assume/copy-four.ptx"))));
  await page.locator("#summary summary").first().click();
  assert.match(await page.locator("#summary code:visible").textContent(), /--expect 'copy_four:param0 % 16 == 0'/);
});

test("comments and names stay text", async (t) => {
  const markup = "</script><!--<b id=made>&amp;<script>document.title=1</script>";
  const ptx = `${HEADER}.file 1 "${markup}"\n.entry _Z1fI1bEvv()\n{\n.loc 1 1 1\nret; // ${markup}\n}\n`;
  const name = "<b id=made>&amp;.ptx";
  writeFileSync(join(folder, name), ptx);
  const page = await open(t, html("", join(folder, name)));
  assert.equal(await page.locator("#made, h2 b").count(), 0);
  assert.equal(await page.textContent("#summary h2"), "void f<b>()");
  assert.equal(await page.textContent(".source"), `${markup}:1`);
  assert.equal(await page.textContent(".side .comment"), ` // ${markup}`);
  assert.ok((await page.title()).includes(name));
});

test("a file with no functions says so", async (t) => {
  assert.equal(await (await open(t, html(HEADER))).textContent("#summary"), "The file has no functions.");
});

test("of a 5 MB input only what is near the view is built, and all can be reached", async (t) => {
  const step = "ld.volatile.global.u8 byte, [pointer];\nand.b32 low_byte, byte, 255;\nst.volatile.global.u32 [pointer], low_byte;\n";
  const kernel = (name, steps) =>
    `.entry ${name}(.param .u64 p)\n{\n.reg .b32 byte, low_byte;\n.reg .b64 pointer;\nld.param.u64 pointer, [p];\n${step.repeat(steps)}ret;\n}\n`;
  const ptx = HEADER + kernel("long", 20000) + Array.from({ length: 500 }, (_, number) => kernel(`short_${number}`, 50)).join("");
  assert.ok(ptx.length > 5e6);
  const page = await open(t, html(ptx, "--no-hints"));
  const lastStore = 8 + 3 * 20000;
  await page.evaluate(() => document.querySelector(".chunk:nth-last-child(2)").scrollIntoView());
  await register(page, lastStore, "pointer").hover();
  assert.ok((await page.locator(".row").count()) < 2000);
  await register(page, lastStore, "pointer").click();
  assert.equal(await page.textContent(".target > .number"), "8");
  await choose(page, "short_499");
  assert.equal(await page.locator(".row.changed .note b", { hasText: "and-redundant" }).count(), 50);
});
