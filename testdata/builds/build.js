// Grows to PEAK_MIB, and then starts many short children, in each of Node's ways.
const { execFileSync, execFile } = require("node:child_process");
const { readFileSync } = require("node:fs");

const usedMiB = () => /RssAnon:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1] / 1024;
const kept = [];
while (usedMiB() < process.env.PEAK_MIB) kept.push(Buffer.alloc(1 << 20, 1));

for (let i = 0; i < 40; i++) execFileSync("true");
for (let i = 0; i < 20; i++) execFile("sleep", ["0.3"], () => kept.length);
