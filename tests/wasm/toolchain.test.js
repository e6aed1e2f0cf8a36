// What `kera` does with engines that fuse and do not, without its tools, and what it writes.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { KERA, PROGRAM, ROOT, attempt, kera, newFolder, output } from "./support.js";

const built = newFolder("built");
kera("build", PROGRAM, "--target", "wasm", "-o", join(built, "interface.wasm"));

const NODE = parseInt(process.versions.node);
const RELAXED = NODE === 20 ? ["--experimental-wasm-relaxed-simd"] : [];
const isX86 = process.arch === "x64";
/** Debian 12's Node.js has only a draft of relaxed SIMD. */
const hasFma = NODE >= 20 && (!isX86 || /^flags.* fma /m.test(readFileSync("/proc/cpuinfo", "utf8")));
/** V8 can be kept from fusing only on x86. */
const ENGINES = [{ flags: [], fuses: hasFma }, ...(isX86 ? [{ flags: ["--no-enable-fma3"], fuses: false }] : [])];
/** What rounding takes from these squares shows only if `fma` rounds once. */
const ROOTS = [0.1, 1 / 3, 1e-160, 7.7e9, 3];
const RESIDUE = ["run", PROGRAM, "--entry", "residue", JSON.stringify(ROOTS), "--json"];
const expected = JSON.parse(kera(...RESIDUE, "--target", "interp"));

function writeProgram(path, command) {
  writeFileSync(path, `#!/bin/sh\n${command}\n`, { mode: 0o755 });
}

test("the loader takes the fused module only where the engine fuses", () => {
  const script = `
    import { load } from "./interface.mjs";
    const { exports, variant } = await load();
    const results = exports.residue(Float64Array.from(${JSON.stringify(ROOTS)}));
    console.log(JSON.stringify([variant, ...results.map((each) => [...each])]));`;
  const [wide, narrow] = expected.results;
  const engines = ENGINES.map(({ flags, fuses }) => ({ flags: [...RELAXED, ...flags], fuses }));
  if (RELAXED.length > 0) engines.push({ flags: [], fuses: false });
  for (const { flags, fuses } of engines) {
    const said = output(process.execPath, [...flags, "--input-type=module", "--eval", script], { cwd: built });
    assert.deepEqual(JSON.parse(said), [fuses ? "fused" : "strict", wide, narrow.map(Math.fround)], flags.join(" "));
  }
});

test("so does `kera run`, and never for wasm-strict", () => {
  ENGINES.forEach(({ flags, fuses }, number) => {
    const folder = newFolder(`engine${number}`);
    writeProgram(join(folder, "node"), `exec '${process.execPath}' ${flags.join(" ")} "$@"`);
    const env = { ...process.env, PATH: `${folder}:${process.env.PATH}` };
    for (const target of ["wasm", "wasm-strict"]) {
      const { stdout, stderr } = attempt(KERA, [...RESIDUE, "--target", target, "--print-after", "asm"], { env });
      assert.deepEqual(JSON.parse(stdout), expected);
      assert.equal(stderr.includes("relaxed_madd"), fuses && target === "wasm");
    }
  });
});

test("the same inputs give the same bytes, in any folder and with any threads", () => {
  const again = newFolder("again");
  const source = newFolder("source");
  copyFileSync(PROGRAM, join(source, "interface.kera"));
  const words = ["build", "interface.kera", "--target", "wasm", "--threads", "7", "-o", "../again/interface.wasm"];
  output(KERA, words, { cwd: source });
  const names = ["interface.d.mts", "interface.fused.wasm", "interface.mjs", "interface.wasm"];
  assert.deepEqual(readdirSync(again), names);
  for (const name of names) assert.ok(readFileSync(join(again, name)).equals(readFileSync(join(built, name))), name);
});

test("Binaryen's build for npm gives the same bytes", () => {
  const [home, again] = [newFolder("npm"), newFolder("from-npm")];
  copyFileSync(KERA, join(home, "kera"));
  symlinkSync(join(ROOT, "node_modules/binaryen"), join(home, "binaryen"));
  output(join(home, "kera"), ["build", PROGRAM, "--target", "wasm", "--no-cache", "-o", join(again, "interface.wasm")]);
  for (const name of ["interface.fused.wasm", "interface.wasm"]) {
    assert.ok(readFileSync(join(again, name)).equals(readFileSync(join(built, name))), name);
  }
});

test("the declarations admit right calls and refuse wrong ones", () => {
  copyFileSync(join(ROOT, "tests/wasm/usage.mts"), join(built, "usage.mts"));
  const options = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "--skipDefaultLibCheck"];
  output(join(ROOT, "node_modules/.bin/tsc"), [...options, "usage.mts"], { cwd: built });
});

test("a missing or old tool is named, and nothing is written", () => {
  const tools = newFolder("tools");
  const empty = newFolder("empty");
  // A copy has no Binaryen beside it.
  const alone = join(newFolder("alone"), "kera");
  copyFileSync(KERA, alone);
  const refuses = (words, why) => {
    const { status, stderr } = attempt(alone, [...words, "--target", "wasm"], { env: { PATH: tools } });
    assert.equal(status, 4, stderr);
    assert.match(stderr, why);
  };
  const build = ["build", PROGRAM, "--entry", "ones", "-o", join(empty, "x.wasm")];
  refuses(RESIDUE, /node is not on the PATH; install it with/);
  symlinkSync(process.execPath, join(tools, "node"));
  for (const words of [RESIDUE, build]) refuses(words, /wasm-opt is not on the PATH; install it with/);
  writeProgram(join(tools, "wasm-opt"), "echo wasm-opt version 108");
  for (const words of [RESIDUE, build]) refuses(words, /wasm-opt is not Binaryen 121 or later/);
  assert.equal(attempt(KERA, ["build", PROGRAM, "--target", "wasm", "-o", join(empty, "x.js")]).status, 2);
  assert.deepEqual(readdirSync(empty), []);
});

test("a run that outgrows its memory is a failure of the machine", () => {
  const ones = (...words) => attempt(KERA, ["run", PROGRAM, "--target", "wasm", "--entry", "ones", ...words]);
  for (const [{ status, stderr }, why] of [
    [ones("5000000000"), /at most 4 GiB/],
    [ones("2000000", "--memory-limit", "1M"), /--memory-limit/],
  ]) {
    assert.equal(status, 6, stderr);
    assert.match(stderr, why);
  }
});
