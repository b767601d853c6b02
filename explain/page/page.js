// @ts-check
"use strict";

/** @typedef {[register: string, def: number | null, facts: number]} Write */
/** @typedef {[text: string | null, writes: Write[], reads: [register: string, def: number][], position?: string]} Line */
/** @typedef {[copy: number, isChanged: boolean, lines: Line[]]} Fate */
/** @typedef {[copy: number, reason: string, text: string, origins: [text: string, line: number][]]} Note */
/** @typedef {[solid: number, dotted: number]} Bars */
/**
 * @typedef {[line: number, kind: "same" | "changed", comment: string, bars: Bars, before: Line, after: Fate[], notes: Note[],
 *   heat: [runs: number, text: string] | null]} Instruction
 * @typedef {"label" | "other" | "source" | "loop-start" | "loop-end"} Kind
 */
/** @typedef {Instruction | [line: number, kind: Kind, comment: string, bars: Bars, text: string]} Row */
/** @typedef {[bits: string, demandedBits: string, runs: string, range: string, demanded: string]} Facts */
/** @typedef {[def: number, passesOn: number[]][]} Carried */
/**
 * @typedef {{rows: Row[], facts: Facts[], carried: Carried[], hints: [string, string][], assumptions: string[],
 *   expectations: string[], unanalysed: string | null, bars: number | null, copies: string[]}} Listing
 * @typedef {{title: string, short: string, name: string, before: number, after: number, changes: number}} Summary
 */

/** Rows are built in chunks as they come into view. The first are built at once, for the browser's search. */
const CHUNK = 100;
const EAGER_CHUNKS = 10;
const MOST_LINES_NAMED = 8;
const LONGEST_WORD = 32;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * Strings become text nodes, which is the only way in which the input enters the page.
 * @param {string} tag @param {string} className @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** The name of a parameter repeats its kernel's, and differs at the end. @param {string} word */
function shortened(word) {
  const span = element("span", "", `…${word.slice(-LONGEST_WORD / 2)}`);
  span.title = word;
  return span;
}

/** @template T @param {Map<number, T[]>} map @param {number} key @param {T} item */
function addTo(map, key, item) {
  map.get(key)?.push(item) ?? map.set(key, [item]);
}

/** @param {number} def @param {Map<number, number[]>} edges */
function reachable(def, edges) {
  const found = new Set([def]);
  for (const next of found) edges.get(next)?.forEach((other) => found.add(other));
  return [...found];
}

/** @param {Row} row @returns {row is Instruction} */
const isInstruction = (row) => row[1] === "same" || row[1] === "changed";

/** @param {Row} row */
const runsOf = (row) => (isInstruction(row) ? (row[7]?.[0] ?? 0) : 0);

/** A long range breaks between its bounds rather than within one. @param {string} range */
const breakable = (range) => range.split(/(?<=\.\.)/).flatMap((part) => [part, element("wbr", "")]);

/** The definitions and uses of the function before optimizing, or after. */
class Side {
  /** @param {Carried} carried @param {[line: number, Line][]} lines */
  constructor(carried, lines) {
    this.earlier = new Map(carried);
    /** @type {Map<number, number[]>} */ this.later = new Map();
    /** @type {Map<number, [line: number, facts: number]>} */ this.writes = new Map();
    /** @type {Map<number, number[]>} */ this.reads = new Map();
    /** @type {Map<number, HTMLElement[]>} */ this.writers = new Map();
    /** @type {Map<number, HTMLElement[]>} */ this.readers = new Map();
    for (const [def, passesOn] of carried) passesOn.forEach((earlier) => addTo(this.later, earlier, def));
    for (const [line, [, writes, reads]] of lines) {
      for (const [, def, facts] of writes) if (def !== null) this.writes.set(def, [line, facts]);
      for (const [, def] of reads) addTo(this.reads, def, line);
    }
  }
}

/** @param {Facts} facts */
const describe = ([, , runs, range, demanded]) => `bits ${runs}, range ${range}, demanded ${demanded}`;

/** One stripe for each bit, the highest first. @param {Facts} facts */
function gradient([bits, demanded]) {
  const stops = [...bits].map((bit, at) => {
    const colour = `var(--${bit === "0" ? "zero" : bit === "1" ? "one" : "unknown"})`;
    return demanded[at] === "1" ? colour : `color-mix(in srgb, ${colour} 25%, transparent)`;
  });
  const runs = stops.flatMap((colour, at) => (colour === stops[at + 1] ? [] : `${colour} 0 ${(100 * (at + 1)) / bits.length}%`));
  const byteMarks = `repeating-linear-gradient(to left, transparent 0 calc(800% / ${bits.length} - 1px), var(--paper) 0 calc(800% / ${bits.length}))`;
  return `${byteMarks}, linear-gradient(to right, ${runs.join(", ")})`;
}

/** The listing of one function. */
class View {
  /** @param {Listing} body @param {boolean} onlyChanges */
  constructor(body, onlyChanges) {
    const instructions = body.rows.filter(isInstruction);
    this.facts = body.facts;
    this.sides = [
      new Side(body.carried[0], instructions.map((row) => [row[0], row[4]])),
      new Side(body.carried[1], instructions.flatMap((row) => row[5].flatMap((fate) => fate[2]).map((line) => /** @type {[number, Line]} */ ([row[0], line])))),
    ];
    this.rows = onlyChanges ? instructions.filter((row) => row[1] === "changed") : body.rows;
    this.mostRuns = instructions.reduce((most, row) => Math.max(most, runsOf(row)), 1);
    /** The positions of the changed rows, the hottest first, and in the input's order where they are equally hot. */
    this.changes = this.rows.flatMap((row, position) => (row[1] === "changed" ? position : []));
    this.changes.sort((a, b) => runsOf(this.rows[b]) - runsOf(this.rows[a]));
    this.currentChange = 0;
    /** @type {HTMLElement[]} */ this.lit = [];
    this.chunks = Array.from({ length: Math.ceil(this.rows.length / CHUNK) }, () => element("div", "chunk"));
    this.observer = new IntersectionObserver(
      (entries) => entries.forEach((it) => it.isIntersecting && this.build(this.chunks.indexOf(/** @type {HTMLElement} */ (it.target)))),
      { root: byId("main"), rootMargin: "2000px" },
    );
    byId("listing").replaceChildren();
    this.chunks.forEach((chunk, number) => {
      byId("listing").append(chunk);
      number < EAGER_CHUNKS ? this.build(number) : this.observer.observe(chunk);
    });
  }

  /** @param {number} number */
  build(number) {
    if (this.chunks[number].hasChildNodes()) return;
    this.chunks[number].append(...this.rows.slice(number * CHUNK, (number + 1) * CHUNK).map((row) => this.row(row)));
  }

  /** @param {Row} row */
  row(row) {
    const number = element("div", "number", row[1].startsWith("loop-") ? "" : String(row[0]));
    const comment = element("span", "comment", row[2] && ` ${row[2]}`);
    if (!isInstruction(row)) return element("div", "row", this.gutter(row), number, element("div", `wide ${row[1]}`, row[4], comment));
    const [, kind, , , before, fates, notes] = row;
    const line = this.line(before, "", this.sides[0]);
    line.firstElementChild?.append(comment);
    const left = element("div", fates[0][1] ? "side removed" : "side", line);
    const right = element("div", "side", ...fates.map((fate) => this.fate(fate, before[0] ?? "", fates.length > 1)));
    return element("div", `row ${kind}`, this.gutter(row), number, left, right, ...notes.map((it) => this.note(it)));
  }

  /** The heat is both a number and the length of a bar, so it needs no colour. @param {Row} row */
  gutter(row) {
    const text = isInstruction(row) ? (row[7]?.[1] ?? "") : "";
    const runs = element("span", text === "cold" ? "runs cold" : "runs", text);
    runs.style.setProperty("--share", `${(100 * Math.log1p(runsOf(row))) / Math.log1p(this.mostRuns)}%`);
    const [solid, dotted] = row[3];
    const bars = Array.from({ length: solid + dotted }, (_, level) => element("span", level < solid ? "bar" : "bar dotted"));
    return element("div", "gutter", runs, ...bars);
  }

  /** What becomes of an instruction in one copy. @param {Fate} fate @param {string} unchanged @param {boolean} isCloned */
  fate([copy, isChanged, lines], unchanged, isCloned) {
    const made = element("div", "fate", ...lines.map((line) => this.line(line, unchanged, this.sides[1])));
    made.classList.toggle("added", isChanged && lines.length > 0);
    made.classList.toggle("copy", copy > 0);
    const name = copy > 0 ? `copy ${copy}` : "original";
    if (isCloned && lines.length === 0) made.append(element("span", "tag", `${name}: removed`));
    else if (copy > 0) made.querySelector(".line > span")?.prepend(element("span", "tag", `${name}: `));
    return made;
  }

  /** @param {Line} line @param {string} unchanged @param {Side} side */
  line([text, writes, reads, position], unchanged, side) {
    const unwritten = [...writes];
    const parts = (text ?? unchanged).split(/([%$\w]+)/).map((word, at, words) => {
      // A register that is both written and read is written where it is first named, except as a guard.
      const written = /^@!?$/.test(words[at - 1]) ? -1 : unwritten.findIndex(([register]) => register === word);
      const def = written >= 0 ? unwritten.splice(written, 1)[0][1] : reads.find(([register]) => register === word)?.[1];
      if (def == null) return word.length > LONGEST_WORD && !/^\d/.test(word) ? shortened(word) : word;
      return this.mark(element("span", "register", word), word, side, def, written >= 0);
    });
    if (position) parts.push(element("span", "tag", ` (${position})`));
    const results = writes.map(([register, def, index]) => {
      const facts = this.facts[index];
      const strip = element("span", "strip");
      strip.style.background = gradient(facts);
      if (facts[0].length < 16) strip.style.cssText += `width: ${8 * facts[0].length}px; margin-left: ${128 - 8 * facts[0].length}px`;
      const result = element("div", "result", strip, element("span", "range", ...(facts[3] === "any" ? [] : breakable(facts[3]))));
      result.title = `${register}: ${describe(facts)}`;
      return def === null ? result : this.mark(result, register, side, def, true);
    });
    return element("div", "line", element("span", "", ...parts), element("div", "", ...results));
  }

  /** @param {HTMLElement} target @param {string} register @param {Side} side @param {number} def @param {boolean} isWrite */
  mark(target, register, side, def, isWrite) {
    addTo(isWrite ? side.writers : side.readers, def, target);
    const definitions = () => (isWrite ? [def] : reachable(def, side.earlier).filter((it) => side.writes.has(it)));
    target.onmouseenter = () => this.light(register, side, definitions(), reachable(def, side.later));
    target.onmouseleave = () => this.unlight();
    target.onclick = () => this.goTo(side.writes.get(definitions()[0])?.[0]);
    return target;
  }

  /** @param {Note} note */
  note([copy, reason, text, origins]) {
    const cited = origins.map(([claim, line]) => {
      const link = element("a", "", `line ${line}`);
      link.onclick = () => this.goTo(line);
      return element("div", "origin", `${claim}, `, link);
    });
    const tag = copy > 0 ? [element("span", "tag", `in copy ${copy}: `)] : [];
    return element("div", "wide note", ...tag, element("b", "", reason), ` ${text}`, ...cited);
  }

  /** @param {string} register @param {Side} side @param {number[]} definitions @param {number[]} carriers */
  light(register, side, definitions, carriers) {
    this.unlight();
    const [writers, readers] = [definitions.flatMap((it) => side.writers.get(it) ?? []), carriers.flatMap((it) => side.readers.get(it) ?? [])];
    writers.forEach((it) => it.classList.add("lit-definition"));
    readers.forEach((it) => it.classList.add("lit-use"));
    this.lit = writers.concat(readers);

    const writes = definitions.map((it) => /** @type {[number, number]} */ (side.writes.get(it)));
    /** @param {number[]} lines */
    const list = (lines) => {
      const sorted = [...new Set(lines)].sort((a, b) => a - b);
      return sorted.slice(0, MOST_LINES_NAMED).join(", ") + (sorted.length > MOST_LINES_NAMED ? ", ..." : "") || "none";
    };
    const facts = writes.length === 1 ? `${describe(this.facts[writes[0][1]])}; ` : "";
    const uses = carriers.flatMap((it) => side.reads.get(it) ?? []);
    byId("status").textContent = `${register}: ${facts}written on lines: ${list(writes.map((it) => it[0]))}; read on lines: ${list(uses)}`;
  }

  unlight() {
    this.lit.splice(0).forEach((it) => it.classList.remove("lit-definition", "lit-use"));
  }

  /** @param {number | undefined} line */
  goTo(line) {
    const position = this.rows.findIndex((row) => row[0] === line && isInstruction(row));
    if (position >= 0) this.select(position);
  }

  /** Moves this many places through the changes, and round at the ends. @param {number} by */
  step(by) {
    const count = this.changes.length;
    byId("previous").disabled = byId("next").disabled = count === 0;
    if (count === 0) return byId("step").replaceChildren("No changes");
    this.currentChange = (this.currentChange + by + count) % count;
    byId("step").textContent = `Change ${this.currentChange + 1} of ${count}, hottest first`;
    this.select(this.changes[this.currentChange]);
  }

  /** @param {number} position */
  select(position) {
    const chunk = Math.floor(position / CHUNK);
    // Its neighbours share the view. If they got their real heights only later, they would push it away.
    this.chunks.forEach((it, number) => {
      const isNear = Math.abs(number - chunk) <= 1;
      if (isNear) this.build(number);
      it.classList.toggle("near", isNear);
    });
    document.querySelector(".target")?.classList.remove("target");
    this.chunks[chunk].children[position % CHUNK].classList.add("target");
    this.chunks[chunk].children[position % CHUNK].scrollIntoView({ block: "center" });
  }
}

/** @param {Summary} summary @param {Listing} body */
function summarize({ title, name, before, after }, { expectations, assumptions, unanalysed, hints, copies }) {
  const details = [
    `${before} → ${after} PTX instructions${title === name ? "" : ` in ${name}`}`,
    ...(expectations.length > 0 ? [`Expecting ${expectations.join(", ")}`] : []),
    ...(assumptions.length > 0 ? [`Assuming ${assumptions.join(", ")}`] : []),
    ...(unanalysed ? [`Not analysed, because ${unanalysed}`] : []),
    ...copies.map((text) => text[0].toUpperCase() + text.slice(1)),
  ];
  byId("summary").replaceChildren(
    element("h2", "", title),
    ...details.map((text) => element("p", "detail", text)),
    ...hints.map(([saving, flags]) =>
      element("details", "", element("summary", "", element("b", "", "Hint: "), saving), element("code", "", flags)),
    ),
  );
}

function start() {
  /** @type {{title: string, notes: string[], functions: Summary[]}} */
  const index = JSON.parse(byId("index").textContent ?? "");
  document.title = `${index.title} - ptx-opt explain`;
  byId("file").textContent = index.title;
  byId("notes").append(...index.notes.map((note) => element("p", "", note)));
  const links = index.functions.map(({ title, short, before, after }, number) => {
    const link = element("a", "", element("span", "", short), element("span", "", `${before} → ${after}`));
    link.setAttribute("href", `#${number}`);
    link.title = title;
    byId("functions").append(link);
    return link;
  });
  byId("filter").oninput = () => {
    const wanted = byId("filter").value.toLowerCase();
    index.functions.forEach(({ title, name }, number) => (links[number].hidden = !`${title} ${name}`.toLowerCase().includes(wanted)));
  };

  /** @type {View | undefined} */
  let view;
  const show = () => {
    const asked = location.hash.slice(1);
    const firstChanged = index.functions.findIndex((it) => it.changes > 0);
    const number = /^\d+$/.test(asked) && Number(asked) < links.length ? Number(asked) : Math.max(firstChanged, 0);
    if (links.length === 0) return byId("summary").replaceChildren("The file has no functions.");
    links.forEach((link, other) => (link.ariaCurrent = other === number ? "page" : null));
    /** @type {Listing} */
    const body = JSON.parse(byId(`function-${number}`).textContent ?? "");
    summarize(index.functions[number], body);
    view?.observer.disconnect();
    byId("main").classList.toggle("flat", body.bars === null);
    byId("main").style.setProperty("--bars", String(body.bars ?? 0));
    view = new View(body, byId("changes-only").checked);
    byId("main").scrollTop = 0;
    links[number].scrollIntoView({ block: "nearest" });
    view.step(0);
  };
  byId("previous").onclick = () => view?.step(-1);
  byId("next").onclick = () => view?.step(1);
  document.onkeydown = (event) => {
    if (event.target === byId("filter") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "p") view?.step(-1);
    if (event.key === "n") view?.step(1);
  };
  window.onhashchange = byId("changes-only").onchange = show;
  show();
}

start();
